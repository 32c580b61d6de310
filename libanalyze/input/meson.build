libanalyze_sources += files(
  'reader.c',
  'spool.c',
)
