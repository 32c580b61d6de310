libanalyze_sources += files(
  'names.c',
  'scope.c',
)
