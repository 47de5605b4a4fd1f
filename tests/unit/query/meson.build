foreach name : ['fold', 'sequence']
    test('query/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, query_dep]))
endforeach
