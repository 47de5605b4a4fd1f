server_uses = [action_dep, dependency('libmicrohttpd')]
server_sources = files(
    'api.c',
    'browser.c',
    'catalog.c',
    'gui.c',
    'http.c',
    'outline.c',
    'project.c',
    'run.c',
    'sample.c',
    'settings.c',
    'tail.c',
)
server_dep = declare_dependency(
    link_with: static_library('server', server_sources, embedded_matrix, dependencies: server_uses),
    dependencies: server_uses)
