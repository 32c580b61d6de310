libanalyze_sources += files(
  'codec.c',
  'sink.c',
  'writer.c',
)
unit_tests += ['recording']
