pmu_uses = [trace_dep]
pmu_sources = files(
    'cores/cores.c',
    'cores/detect.c',
    'data_source.c',
    'memory_events.c',
    'model/binding.c',
    'model/fact.c',
    'model/formula.c',
    'model/match.c',
    'model/model.c',
    'pmu.c',
    'schedule.c',
)
foreach name : ['metrics', 'intel', 'amd', 'arm']
    pmu_sources += custom_target(
        input: 'cores' / name + '.txt', output: 'embedded_cores_' + name + '.c',
        command: [embed, 'embedded_cores_' + name, '@INPUT@'], capture: true)
endforeach
pmu_library = static_library('pmu', pmu_sources, dependencies: pmu_uses)
# Apart, because the static recorder takes all objects of the first and can load no library.
libpfm_library = static_library('libpfm', 'libpfm.c', dependencies: pmu_uses)
pmu_dep = declare_dependency(link_with: [pmu_library, libpfm_library],
                             dependencies: [pmu_uses, cc.find_library('dl')])
