foreach name : ['blocks', 'branch_tally', 'generated_code', 'gpu_clock',
                'jvm_pauses', 'ledger', 'pauses', 'ranks',
                'system', 'waits', 'wakes']
    test('collect/' + name,
         executable('test_' + name, 'test_' + name + '.c', dependencies: [unit_deps, collect_dep]))
endforeach

test('collect/meter_stream',
     executable('test_meter_stream', 'test_meter_stream.c', '../../../agent/meter/stream.c',
                include_directories: agent_include, dependencies: [unit_deps, base_dep]))
