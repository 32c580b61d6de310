libanalyze_sources += files(
  'catalog.c',
  'claims.c',
  'heap.c',
  'images.c',
  'library_code.c',
  'memories.c',
  'names.c',
  'placement.c',
  'placer.c',
  'process.c',
  'program.c',
  'regions.c',
  'scope.c',
)
unit_tests += ['heap', 'program']
