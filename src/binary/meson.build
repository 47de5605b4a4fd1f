binary_uses = [
    trace_dep,
    unwind_dep,
    dependency('libdw'),
    dependency('libelf'),
    dependency('libdeflate'),
    dependency('liblzma'),
    dependency('libmd'),
    cc.find_library('iberty'),
    cc.find_library('dl'),
]
binary_sources = files(
    'code_map.c',
    'debug_info.c',
    'debuginfod.c',
    'demangle.c',
    'dwarf_file.c',
    'dwarf_index.c',
    'dwarf_names.c',
    'elf_file.c',
    'file_search.c',
    'kallsyms.c',
    'kernel_entry.c',
    'line_table.c',
    'plt.c',
    'resolution.c',
    'resolve.c',
    'source.c',
    'symbol_table.c',
)
binary_dep = declare_dependency(
    link_with: static_library('binary', binary_sources, dependencies: binary_uses),
    dependencies: binary_uses)
