action_uses = [base_dep]
action_sources = files(
    'request.c',
)
action_dep = declare_dependency(
    link_with: static_library('action', action_sources, dependencies: action_uses),
    dependencies: action_uses)
