profile_uses = [binary_dep]
profile_sources = files(
    'class_name.c',
    'code.c',
    'critical/charge.c',
    'critical/path.c',
    'finalize/archive.c',
    'finalize/finalize.c',
    'finalize/symbols_file.c',
    'intervals.c',
    'load/cut_waits.c',
    'load/load.c',
    'load/loops.c',
    'load/regions.c',
    'load/skid.c',
    'load/sync_names.c',
    'load/timed.c',
    'load/waits.c',
    'moments.c',
    'profile.c',
    'samples.c',
    'spin/classify.c',
    'spin/kernel.c',
    'spin/rules.c',
)
profile_dep = declare_dependency(
    link_with: static_library('profile', profile_sources, dependencies: profile_uses),
    dependencies: profile_uses)
