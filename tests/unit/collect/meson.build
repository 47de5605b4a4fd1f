foreach name : ['blocks', 'branch_tally', 'generated_code', 'gpu_clock',
                'jvm_pauses', 'ledger', 'pauses', 'ranks',
                'system', 'waits', 'wakes']
    test('collect/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, collect_dep]))
endforeach
