analysis_uses = [trace_dep]
analysis_sources = files(
    'analysis.c',
    'knob.c',
)
analysis_dep = declare_dependency(
    link_with: static_library('analysis', analysis_sources, dependencies: analysis_uses),
    dependencies: analysis_uses)
