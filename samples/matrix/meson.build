# Whatever the build type, the sample is optimised and has debug information, as a program should
# when it is profiled. Only vectorised.c may use vector instructions.
vectorised = static_library('vectorised', 'vectorised.c',
    override_options: ['optimization=3', 'debug=true'])
executable('matrix', 'main.c', 'scalar.c',
    c_args: ['-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    override_options: ['optimization=2', 'debug=true'],
    link_with: vectorised,
    dependencies: dependency('threads'))
