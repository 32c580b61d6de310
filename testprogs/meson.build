subdir('snapshot')
