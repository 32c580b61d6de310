tool_sources += files(
  'follower.c',
  'ledger.c',
  'obstacles.c',
  'origins.c',
  'pool_reader.c',
)
