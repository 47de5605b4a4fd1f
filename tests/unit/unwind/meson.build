# test_unwind.py runs this. That it links shows that the unwinder needs libc alone.
executable('stepper', 'stepper.c', dependencies: unwind_dep)

foreach name : architecture == 'x86_64' ? ['expression', 'image', 'infer'] : ['image']
    test('unwind/' + name,
         executable('test_' + name, 'test_' + name + '.c',
                    dependencies: [unit_deps, unwind_dep, cc.find_library('dl')]))
endforeach

test('unwind/aarch64',
     executable('test_aarch64', 'test_aarch64.c', unwind_sources_for['aarch64'],
                c_args: '-DUNWIND_AARCH64',
                dependencies: [unit_deps, base_dep, cc.find_library('dl')]))
