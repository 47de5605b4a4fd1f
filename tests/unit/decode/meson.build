test('decode/flow', executable('test_flow', 'test_flow.c', dependencies: [unit_deps, decode_dep]))
# The last two hold code for the CPU that they are built for.
foreach name : ['aarch64', 'step'] + (architecture == 'x86_64' ? ['replay', 'stall'] : [])
    test('decode/' + name, executable('test_' + name, 'test_' + name + '.c',
         dependencies: [unit_deps, decode_dep, stall_dep, cc.find_library('dl')]))
endforeach
