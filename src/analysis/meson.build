analysis_uses = [query_dep, cc.find_library('m')]
analysis_sources = files(
    'analysis.c',
    'criterion.c',
    'gate.c',
    'histogram.c',
    'knob.c',
    'summary.c',
    'summary/events.c',
    'summary/hindrance.c',
    'summary/hot_loop.c',
    'summary/next_step.c',
    'summary/platform.c',
    'summary/timed.c',
    'summary/top_hotspots.c',
    'summary/totals.c',
    'summary/trust.c',
    'summary/utilization.c',
    'threading/critical.c',
    'threading/deadlock.c',
    'threading/histograms.c',
    'threading/objects.c',
    'threading/ranking.c',
    'threading/usage.c',
    'threading/verdict.c',
    'threading/wait_totals.c',
)
analysis_library = static_library('analysis', analysis_sources, dependencies: analysis_uses)
analysis_dep = declare_dependency(link_with: analysis_library, dependencies: analysis_uses)
