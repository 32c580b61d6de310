libanalyze_sources += files(
  'analyze.c',
  'sharers.c',
)
