# One program for each file. They live in a folder for each source folder.
unit_deps = [cmocka, declare_dependency(include_directories: include_directories('.'))]

subdir('base')
subdir('trace')
subdir('unwind')
subdir('decode')
subdir('runtime')
subdir('binary')
subdir('pmu')
subdir('collect')
subdir('analysis')
subdir('query')
subdir('output')
subdir('action')
subdir('cli')
