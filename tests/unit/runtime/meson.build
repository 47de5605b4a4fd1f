test('runtime/hotspot', executable('test_hotspot', 'test_hotspot.c',
     dependencies: [unit_deps, runtime_dep]))
