profile_uses = [binary_dep]
profile_sources = files(
    'archive.c',
    'class_name.c',
    'code.c',
    'critical_path.c',
    'critical_time.c',
    'cut_waits.c',
    'finalize.c',
    'intervals.c',
    'load.c',
    'load_regions.c',
    'load_timed.c',
    'load_waits.c',
    'loops.c',
    'moments.c',
    'profile.c',
    'skid.c',
    'samples.c',
    'spin/classify.c',
    'spin/kernel.c',
    'spin/rules.c',
    'symbols_file.c',
    'sync_names.c',
)
profile_dep = declare_dependency(
    link_with: static_library('profile', profile_sources, dependencies: profile_uses),
    dependencies: profile_uses)
