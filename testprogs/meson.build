subdir('snapshot')
subdir('sharing')
