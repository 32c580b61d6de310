libanalyze_sources += files(
  'analyze.c',
  'parties.c',
)
