libanalyze_sources += files('basis.c', 'diff.c', 'matching.c', 'unnamed.c')
unit_tests += ['diff']
