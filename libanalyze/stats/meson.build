stats_sources = files('paired.c', 'proportion.c', 'series.c', 'student.c')
stats_unit_tests = ['stats']
