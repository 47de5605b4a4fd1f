# Whatever the build type, the sample is optimised and has debug information, as a program should
# when it is profiled. Only vectorised.c may use vector instructions.
vector = {'override_options': ['optimization=3', 'debug=true']}
scalar = {'override_options': ['optimization=2', 'debug=true'],
          'sources': files('main.c', 'scalar.c'), 'dependencies': dependency('threads')}
scalar_args = ['-fno-tree-vectorize', '-fno-tree-slp-vectorize']
matrix_sources = {'main': files('main.c'), 'scalar': files('scalar.c'),
                  'vectorised': files('vectorised.c'), 'header': files('matrix.h')}

executable('matrix', c_args: scalar_args, kwargs: scalar,
           link_with: static_library('vectorised', matrix_sources['vectorised'], kwargs: vector))

as_compiled = run_command('realpath', '--relative-to', meson.project_build_root(),
                          meson.current_source_dir(), check: true).stdout().strip()
subdir('portable')
