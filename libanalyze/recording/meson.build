libanalyze_sources += files(
  'codec.c',
  'reader.c',
  'sink.c',
  'spool.c',
  'writer.c',
)
unit_tests += ['recording']
