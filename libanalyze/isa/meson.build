libanalyze_sources += files(
  'isa.c',
  'x86_64.c',
  'x86_64_wrappers.c',
)
unit_tests += ['x86_64']
