cmocka = dependency('cmocka', required: false)
if cmocka.found()
    subdir('unit')
endif
executable('cores_tool', 'cores_tool.c', dependencies: pmu_dep)
executable('rings_tool', 'rings_tool.c', dependencies: collect_dep)
executable('stalls_tool', 'stalls_tool.c', dependencies: stall_dep)
executable('symbols_tool', 'symbols_tool.c', dependencies: binary_dep)
executable('trace_tool', 'trace_tool.c', dependencies: trace_dep)
