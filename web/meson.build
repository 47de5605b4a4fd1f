if not import('fs').is_dir('node_modules/preact')
    error('the GUI\'s packages are missing: run ./dev build, or `npm ci` in web/')
endif

bundle = custom_target(output: ['app.js', 'app.css'], depfile: 'app.d',
                       command: [find_program('node'), files('bundle.js'), '@OUTDIR@'])

embedded_web = []
foreach name, file : {'app_script': bundle[0], 'app_style': bundle[1]}
    embedded_web += custom_target(input: file, output: 'embedded_' + name + '.c',
                                  command: [embed, 'embedded_' + name, '@INPUT@'], capture: true)
endforeach
