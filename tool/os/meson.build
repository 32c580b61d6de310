os_sources = files(
  'relay.c',
  'survivors.c',
  'witness.c',
)
