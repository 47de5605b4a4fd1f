action_uses = [analysis_dep, collect_dep, import_dep, output_dep, profile_dep, query_dep]
action_sources = files(
    'action.c',
    'collect.c',
    'console.c',
    'doctor.c',
    'finalize.c',
    'import.c',
    'options.c',
    'repeat.c',
    'report/annotating.c',
    'report/choices.c',
    'report/comparing.c',
    'report/export.c',
    'report/narrowing.c',
    'report/printing.c',
    'report/reading.c',
    'report/report.c',
    'request.c',
    'selecting.c',
    'sheets.c',
    'steer.c',
)
action_dep = declare_dependency(
    link_with: static_library('action', action_sources, dependencies: action_uses),
    dependencies: action_uses)
