foreach name : ['gate']
    test('analysis/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, analysis_dep]))
endforeach
