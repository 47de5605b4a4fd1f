foreach name : ['demangle', 'resolve']
    test('binary/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, binary_dep]))
endforeach
