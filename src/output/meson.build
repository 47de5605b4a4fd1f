output_uses = [base_dep, analysis_dep, dependency('jansson'), dependency('threads')]
output_sources = files(
    'terminal.c',
)
output_dep = declare_dependency(
    link_with: static_library('output', output_sources, dependencies: output_uses),
    dependencies: output_uses)
