foreach name : ['grammar']
    test('cli/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, cli_dep]))
endforeach
