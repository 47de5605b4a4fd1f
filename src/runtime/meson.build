# These allocate nothing, and are also linked into the libraries in targets.
python_sources = files('python/code.c', 'python/frames.c', 'python/layout.c')
jvm_sources = files('hotspot/tables.c', 'jvm/shape.c', 'jvm/heap.c', 'jvm/threads.c')

runtime_sources = files(
    'jit/jitdump.c',
    'jit/perf_map.c',
    'jit/unwinding.c',
    'dotnet/body.c',
    'dotnet/lines_x86.c',
    'dotnet/metadata.c',
    'dotnet/names.c',
    'dotnet/pdb.c',
    'dotnet/pe.c',
    'dotnet/precompiled.c',
    'dotnet/step_x86.c',
    'dotnet/vm.c',
    'hotspot/blob.c',
    'hotspot/method.c',
    'hotspot/vm.c',
    'hotspot/x86_64/compiled.c',
    'hotspot/x86_64/interpreter.c',
    'jvm/pauses.c',
    'python/threads.c',
    'v8/code.c',
    'v8/functions.c',
    'v8/layout.c',
    'v8/objects.c',
)
runtime_uses = [base_dep, unwind_dep, dependency('libdeflate')]
runtime_library = static_library('runtime', runtime_sources, python_sources, jvm_sources,
                                 dependencies: runtime_uses)
runtime_dep = declare_dependency(link_with: runtime_library, dependencies: runtime_uses)
