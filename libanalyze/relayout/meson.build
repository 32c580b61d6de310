libanalyze_sources += files(
  'arrangement.c',
  'declaration.c',
  'inventory.c',
  'members.c',
  'relocation.c',
  'scenario.c',
)
