if architecture == 'x86_64'
    test('runtime/hotspot', executable('test_hotspot', 'test_hotspot.c',
         dependencies: [unit_deps, runtime_dep]))
endif

# test_dotnet.py runs this.
executable('read_assembly', 'read_assembly.c', dependencies: [unit_deps, runtime_dep])

test('runtime/dotnet',
     executable('test_dotnet', 'test_dotnet.c', dependencies: [unit_deps, runtime_dep]))

test('runtime/python',
     executable('test_python', 'test_python.c', dependencies: [unit_deps, runtime_dep]))
