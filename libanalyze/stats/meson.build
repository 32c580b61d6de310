libanalyze_sources += files('paired.c', 'proportion.c', 'series.c', 'student.c')
unit_tests += ['stats']
