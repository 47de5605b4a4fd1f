foreach name : ['cgroup', 'containers', 'cursor', 'name', 'packed']
    test('base/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, base_dep]))
endforeach
