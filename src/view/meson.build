view_uses = [dependency('libmd'), output_dep, query_dep]
view_sources = files(
    'flame.c',
    'filters.c',
    'glossary.c',
    'grid/grid.c',
    'grid/metrics.c',
    'offline/html.c',
    'offline/snapshot.c',
    'parameters.c',
    'question.c',
    'result.c',
    'source/assembly.c',
    'source/lines.c',
    'source/objects.c',
    'source/study.c',
    'stacks.c',
    'summary.c',
    'timeline/board.c',
    'timeline/moment.c',
    'timeline/stretch.c',
    'timeline/tracks.c',
    'viewer.c',
)
view_sources += custom_target(
    input: 'glossary.txt', output: 'embedded_glossary.c',
    command: [embed, 'embedded_glossary', '@INPUT@'], capture: true)
view_dep = declare_dependency(
    link_with: static_library('view', view_sources, embedded_web, dependencies: view_uses),
    dependencies: view_uses)
