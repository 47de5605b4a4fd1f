action_uses = [analysis_dep, collect_dep, import_dep, output_dep, profile_dep, query_dep]
action_sources = files(
    'action.c',
    'annotating.c',
    'choices.c',
    'collect.c',
    'comparing.c',
    'console.c',
    'doctor.c',
    'export.c',
    'finalize.c',
    'import.c',
    'narrowing.c',
    'options.c',
    'printing.c',
    'reading.c',
    'repeat.c',
    'report.c',
    'request.c',
    'sheets.c',
    'steer.c',
)
action_dep = declare_dependency(
    link_with: static_library('action', action_sources, dependencies: action_uses),
    dependencies: action_uses)
