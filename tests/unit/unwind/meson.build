# test_unwind.py runs this. That it links shows that the unwinder needs libc alone.
executable('stepper', 'stepper.c', dependencies: unwind_dep)

foreach name : ['expression', 'image', 'infer']
    test('unwind/' + name,
         executable('test_' + name, 'test_' + name + '.c',
                    dependencies: [unit_deps, unwind_dep, cc.find_library('dl')]))
endforeach
