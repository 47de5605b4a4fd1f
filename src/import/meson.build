import_uses = [binary_dep, collect_dep]
import_sources = files(
    'csv/cells.c',
    'csv/merge.c',
    'csv/sheet.c',
    'import.c',
    'input.c',
    'perf/accesses.c',
    'perf/binaries.c',
    'perf/cpu_time.c',
    'perf/features.c',
    'perf/header.c',
    'perf/importer.c',
    'perf/order.c',
    'perf/samples.c',
    'perf/stacks.c',
    'perf/stream.c',
    'stat/importer.c',
    'stat/line.c',
    'stat/names.c',
    'stat/tally.c',
)
import_library = static_library('import', import_sources, dependencies: import_uses)
import_dep = declare_dependency(link_with: import_library, dependencies: import_uses)
