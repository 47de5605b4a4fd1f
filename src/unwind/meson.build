# Linked against libc alone, so that it can be loaded into a target. Of base/ it uses only headers.
unwind_sources = files(
    'cache.c',
    'cfi.c',
    'elf_image.c',
    'expression.c',
    'fde.c',
    'frame.c',
    'go_table.c',
    'module.c',
    'unwind.c',
    'x86_64/decode.c',
    'x86_64/encoding.c',
    'x86_64/go.c',
    'x86_64/infer.c',
    'x86_64/jit.c',
    'x86_64/machine.c',
    'x86_64/stubs.c',
)
unwind_library = static_library('unwind', unwind_sources, include_directories: source_root)
unwind_dep = declare_dependency(link_with: unwind_library, include_directories: source_root)
