foreach name : ['cgroup', 'containers', 'cursor', 'name']
    test('base/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, base_dep]))
endforeach
