trace_uses = [base_dep, dependency('libzstd')]
trace_sources = files(
    'layout.c',
    'reader.c',
    'result.c',
    'trim.c',
    'writer.c',
)
trace_dep = declare_dependency(
    link_with: static_library('trace', trace_sources, dependencies: trace_uses),
    dependencies: trace_uses)
