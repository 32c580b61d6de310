diff_sources = files('basis.c', 'diff.c', 'matching.c', 'unnamed.c')
diff_unit_tests = ['diff']
