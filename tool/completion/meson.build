install_data('hitmap.bash', rename: 'hitmap', install_dir: get_option('datadir') / 'bash-completion/completions')
