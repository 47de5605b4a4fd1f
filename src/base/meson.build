base_uses = [declare_dependency(include_directories: source_root, compile_args: fuzzing_args), dependency('libxxhash'),
             dependency('threads')]
base_sources = files(
    'arena.c',
    'buffer.c',
    'cgroup.c',
    'cpu_list.c',
    'draft.c',
    'error.c',
    'file.c',
    'interner.c',
    'map.c',
    'memo.c',
    'memory.c',
    'name.c',
    'number_list.c',
    'packed.c',
    'parallel.c',
    'range_table.c',
    'size.c',
    'vector.c',
)
base_library = static_library('base', base_sources, dependencies: base_uses)
base_dep = declare_dependency(link_with: base_library, dependencies: base_uses)
