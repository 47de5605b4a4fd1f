# The sample as it is installed. It names no folder of this build, so its source is found beside it.
no_folders = ['-fdebug-prefix-map=@0@=.'.format(meson.project_build_root()),
              '-fdebug-prefix-map=@0@=.'.format(as_compiled)]
matrix_folder = 'lib/attune/samples/matrix'
matrix = executable(
    'matrix', c_args: [scalar_args, no_folders], kwargs: scalar,
    link_with: static_library('vectorised', matrix_sources['vectorised'], c_args: no_folders,
                              kwargs: vector),
    install: true, install_dir: matrix_folder)
foreach name, file : matrix_sources
    install_data(file, install_dir: matrix_folder)
endforeach

# The GUI offers the sample, so the executable carries it and its source.
embedded_matrix = []
foreach name, file : matrix_sources + {'program': matrix}
    embedded_matrix += custom_target(input: file, output: 'embedded_matrix_' + name + '.c',
        command: [embed, 'embedded_matrix_' + name, '@INPUT@'], capture: true)
endforeach
