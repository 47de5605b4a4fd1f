# Whatever the build type, the sample is optimised and has debug information, as a program should
# when it is profiled. Only vectorised.c may use vector instructions.
vectorised = static_library('vectorised', 'vectorised.c',
    override_options: ['optimization=3', 'debug=true'])
matrix = executable('matrix', 'main.c', 'scalar.c',
    c_args: ['-fno-tree-vectorize', '-fno-tree-slp-vectorize'],
    override_options: ['optimization=2', 'debug=true'],
    link_with: vectorised,
    dependencies: dependency('threads'))

# The GUI offers the sample, so the executable carries it and its source.
embedded_matrix = []
foreach name, file : {'program': matrix, 'main': 'main.c', 'scalar': 'scalar.c',
                      'vectorised': 'vectorised.c', 'header': 'matrix.h'}
    embedded_matrix += custom_target(input: file, output: 'embedded_matrix_' + name + '.c',
        command: [embed, 'embedded_matrix_' + name, '@INPUT@'], capture: true)
endforeach
