if import('fs').is_dir('prebuilt') # as in the source tarball
    bundle = files('prebuilt/app.js', 'prebuilt/app.css')
elif import('fs').is_dir('node_modules/preact')
    bundle = custom_target(output: ['app.js', 'app.css'], depfile: 'app.d',
                           command: [find_program('node'), files('bundle.js'), '@OUTDIR@'])
else
    error('the GUI\'s packages are missing: run ./dev build, or `npm ci` in web/')
endif

embedded_web = []
foreach name, file : {'app_script': bundle[0], 'app_style': bundle[1]}
    embedded_web += custom_target(input: file, output: 'embedded_' + name + '.c',
                                  command: [embed, 'embedded_' + name, '@INPUT@'], capture: true)
endforeach
