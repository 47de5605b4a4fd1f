metric_uses = [profile_dep]
metric_sources = files(
    'change.c',
    'metric.c',
)
metric_dep = declare_dependency(
    link_with: static_library('metric', metric_sources, dependencies: metric_uses),
    dependencies: metric_uses)
