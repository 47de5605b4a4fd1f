test('decode/flow', executable('test_flow', 'test_flow.c', dependencies: [unit_deps, decode_dep]))
foreach name : ['aarch64', 'replay', 'stall', 'step']
    test('decode/' + name, executable('test_' + name, 'test_' + name + '.c',
         dependencies: [unit_deps, decode_dep, stall_dep, cc.find_library('dl')]))
endforeach
