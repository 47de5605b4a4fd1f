# Linked against libc alone, so that it can be loaded into a target. Of base/ it uses only headers.
unwind_core = files(
    'cache.c',
    'cfi.c',
    'elf_image.c',
    'expression.c',
    'fde.c',
    'frame.c',
    'go_table.c',
    'module.c',
    'unwind.c',
)
x86_decoder = files('x86_64/decode.c', 'x86_64/encoding.c', 'x86_64/machine.c')
unwind_sources_for = {
    'x86_64': [unwind_core, x86_decoder,
               files('x86_64/go.c', 'x86_64/infer.c', 'x86_64/jit.c', 'x86_64/stubs.c')],
    'aarch64': [unwind_core,
                files('aarch64/decode.c', 'aarch64/go.c', 'aarch64/infer.c', 'aarch64/stubs.c')],
}
unwind_sources = unwind_sources_for[architecture]
# Later folders use the x86 decoder on any host.
unwind_library = static_library('unwind', unwind_sources,
                                architecture == 'x86_64' ? [] : x86_decoder,
                                include_directories: source_root, c_args: fuzzing_args)
unwind_dep = declare_dependency(link_with: unwind_library, include_directories: source_root)
