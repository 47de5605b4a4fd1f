query_uses = [metric_dep]
query_sources = files(
    'arrange.c',
    'callstacks.c',
    'filter.c',
    'filter_syntax.c',
    'extract.c',
    'fold.c',
    'gprof.c',
    'grouping.c',
    'groups.c',
    'hotspots.c',
    'parameters.c',
    'paths.c',
    'query.c',
    'sort.c',
    'spans.c',
    'stack_table.c',
    'table.c',
    'timeline.c',
    'top_down.c',
    'tree.c',
)
query_dep = declare_dependency(
    link_with: static_library('query', query_sources, dependencies: query_uses),
    dependencies: query_uses)
