collect_uses = [trace_dep, unwind_dep]
collect_sources = files(
    'annotate.c',
    'collect.c',
    'held_file.c',
    'ledger.c',
    'machine.c',
    'modules.c',
    'pauses.c',
    'priority.c',
    'procfs.c',
    'recorder.c',
    'source.c',
    'steal.c',
    'strategy.c',
    'target.c',
    'tasks.c',
    'walker.c',
    'perf/events.c',
    'perf/record.c',
    'perf/refusal.c',
    'perf/ring.c',
    'perf/source.c',
)
collect_dep = declare_dependency(
    link_with: static_library('collect', collect_sources, dependencies: collect_uses),
    dependencies: collect_uses)
