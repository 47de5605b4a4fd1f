foreach name : ['data_source', 'model', 'pmu', 'schedule']
    test('pmu/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, pmu_dep]))
endforeach
