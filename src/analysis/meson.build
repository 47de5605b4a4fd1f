analysis_uses = [query_dep, cc.find_library('m')]
analysis_sources = files(
    'analysis.c',
    'criterion.c',
    'events.c',
    'gate.c',
    'hindrance.c',
    'hot_loop.c',
    'knob.c',
    'summary.c',
    'timed.c',
    'trust.c',
    'utilization.c',
)
analysis_dep = declare_dependency(
    link_with: static_library('analysis', analysis_sources, dependencies: analysis_uses),
    dependencies: analysis_uses)
