subdir('export')
output_uses = [analysis_dep, dependency('jansson'), dependency('threads'), export_uses]
output_sources = files(
    'csv.c',
    'editor.c',
    'format.c',
    'guides.c',
    'json.c',
    'json_value.c',
    'shorten.c',
    'terminal.c',
    'text_layout.c',
    'text_summary.c',
    'text_table.c',
)
output_dep = declare_dependency(
    link_with: static_library('output', output_sources, export_sources, dependencies: output_uses),
    dependencies: output_uses)
