subdir('snapshot')
subdir('sharing')
subdir('bench')
