test('decode/flow', executable('test_flow', 'test_flow.c', dependencies: [unit_deps, decode_dep]))
