pmu_uses = [trace_dep]
pmu_sources = files(
    'data_source.c',
    'memory_events.c',
    'model/binding.c',
    'model/formula.c',
    'model/model.c',
    'pmu.c',
)
pmu_library = static_library('pmu', pmu_sources, dependencies: pmu_uses)
pmu_dep = declare_dependency(link_with: pmu_library, dependencies: pmu_uses)
