server_uses = [action_dep, dependency('libmicrohttpd')]
server_sources = files(
    'api.c',
    'gui.c',
    'http.c',
    'outline.c',
    'project.c',
)
server_dep = declare_dependency(
    link_with: static_library('server', server_sources, dependencies: server_uses),
    dependencies: server_uses)
