trace_uses = [base_dep, dependency('libzstd')]
trace_sources = files(
    'job.c',
    'create.c',
    'layout.c',
    'merger.c',
    'reader.c',
    'result.c',
    'trim.c',
    'writer.c',
)
trace_library = static_library('trace', trace_sources, dependencies: trace_uses)
trace_dep = declare_dependency(link_with: trace_library, dependencies: trace_uses)
