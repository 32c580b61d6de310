diff_sources = files('diff.c', 'matching.c', 'unnamed.c')
diff_unit_tests = ['diff']
