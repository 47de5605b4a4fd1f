metric_uses = [profile_dep, cc.find_library('m')]
metric_sources = files(
    'change.c',
    'hardware.c',
    'metric.c',
    'totals.c',
    'occupancy/census.c',
    'occupancy/occupancy.c',
    'occupancy/role.c',
    'ratio/fit.c',
    'ratio/ratios.c',
    'ratio/terms.c',
    'ratio/value.c',
)
metric_dep = declare_dependency(
    link_with: static_library('metric', metric_sources, dependencies: metric_uses),
    dependencies: metric_uses)
