libanalyze_sources += files(
  'bytes.c',
  'detail.c',
  'directory.c',
  'figures.c',
  'findings.c',
  'ledger.c',
  'machine.c',
  'model.c',
  'pairs.c',
  'replay.c',
  'scans.c',
  'simulation.c',
  'tenures.c',
)
unit_tests += ['coherence']
