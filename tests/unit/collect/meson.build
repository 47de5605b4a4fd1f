foreach name : ['blocks', 'ledger', 'pauses', 'system', 'waits', 'wakes']
    test('collect/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, collect_dep]))
endforeach
