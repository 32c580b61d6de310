diff_sources = files('diff.c', 'matching.c')
diff_unit_tests = ['diff']
