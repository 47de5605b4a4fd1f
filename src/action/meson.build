action_uses = [trace_dep]
action_sources = files(
    'console.c',
    'options.c',
    'request.c',
)
action_dep = declare_dependency(
    link_with: static_library('action', action_sources, dependencies: action_uses),
    dependencies: action_uses)
