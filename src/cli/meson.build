cli_uses = [action_dep, server_dep]
cli_sources = files(
    'complete.c',
    'grammar.c',
    'help.c',
    'manual.c',
    'screen.c',
    'spelling.c',
)
cli_dep = declare_dependency(
    link_with: static_library('cli', cli_sources, dependencies: cli_uses),
    dependencies: cli_uses)
