# What is installed beside the executable, the ITT library and the sample.
datadir = get_option('datadir')

if meson.can_run_host_binaries()
    custom_target(output: 'attune.1', command: [attune, '__manual'], capture: true,
                  install: true, install_dir: get_option('mandir') / 'man1')
endif

install_data('completions/attune.bash', rename: 'attune',
             install_dir: datadir / 'bash-completion/completions')
install_data('completions/attune.zsh', rename: '_attune', install_dir: get_option('zsh_completions'))

install_data('../README.md', '../CHANGELOG.md', '../LICENSE', install_dir: datadir / 'doc/attune')
install_subdir('../docs', install_dir: datadir / 'doc/attune')
