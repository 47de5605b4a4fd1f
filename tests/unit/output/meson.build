foreach name : ['shorten', 'terminal']
    test('output/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, output_dep]))
endforeach
