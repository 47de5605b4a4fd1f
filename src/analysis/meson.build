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
analysis_library = static_library('analysis', analysis_sources, dependencies: analysis_uses)
analysis_dep = declare_dependency(link_with: analysis_library, dependencies: analysis_uses)
