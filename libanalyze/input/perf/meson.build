libanalyze_sources += files(
  'contents.c',
  'data_source.c',
  'events.c',
  'features.c',
  'file.c',
  'header.c',
  'import.c',
  'queue.c',
  'record.c',
  'search.c',
  'survey.c',
)
unit_tests += ['perf']
