libanalyze_sources += files(
  'cpu_list.c',
  'error.c',
  'intervals.c',
  'map.c',
  'text.c',
)
unit_tests += ['base']
