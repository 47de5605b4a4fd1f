project('attune', 'c', version: '0.1.0', license: 'Apache-2.0', meson_version: '>=0.61',
        default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
    '-D_GNU_SOURCE', '-DATTUNE_VERSION="@0@"'.format(meson.project_version()),
    '-Wshadow', '-Wvla', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
    '-Wno-format-nonliteral', '-Wno-missing-field-initializers',
    '-fsigned-char', # on aarch64 as on x86-64
    '-ffunction-sections', '-fdata-sections', # so that the remote recorder has only what it uses
    language: 'c')

# It names the folders that hold what is particular to one.
architecture = host_machine.cpu_family()
assert(architecture in ['x86_64', 'aarch64'], 'Attune runs on x86-64 and aarch64')

fuzzing_args = get_option('fuzzers') ? ['-fsanitize=fuzzer-no-link'] : []
source_root = include_directories('src')
embed = [import('python').find_installation(), files('tools/embed.py')]

# Each folder is a static library, `NAME_dep`, that may use only those before it.
subdir('src/base')
subdir('src/trace')
subdir('src/unwind')
subdir('src/decode')
subdir('src/runtime')
subdir('agent')
subdir('src/binary')
subdir('src/pmu')
subdir('src/collect')
subdir('src/import')
subdir('src/profile')
subdir('src/metric')
subdir('src/query')
subdir('src/analysis')
subdir('src/output')
subdir('web')
subdir('src/view')
subdir('src/action')
subdir('samples')
subdir('src/server')
subdir('src/cli')

# RPATH, unlike RUNPATH, goes before the LD_LIBRARY_PATH that a cluster's modules set.
attune = executable('attune', 'src/cli/main.c', dependencies: cli_dep, install: true,
                    install_rpath: get_option('rpath'), link_args: '-Wl,--disable-new-dtags')
subdir('packaging')

if not get_option('tests')
    subdir_done()
endif
subdir('tests')
executable('large_result', 'bench/large_result.c', dependencies: trace_dep)
executable('rank_results', 'bench/rank_results.c', dependencies: trace_dep)
