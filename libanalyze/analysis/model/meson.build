libanalyze_sources += files(
  'bytes.c',
  'detail.c',
  'directory.c',
  'fields.c',
  'findings.c',
  'gaps.c',
  'ledger.c',
  'model.c',
  'overlap.c',
  'pairs.c',
  'replay.c',
  'scans.c',
  'simulation.c',
  'tenures.c',
)
unit_tests += ['coherence']
