foreach name : ['format', 'result']
    test('trace/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, trace_dep]))
endforeach
