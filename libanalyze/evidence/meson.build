libanalyze_sources += files(
  'byte_evidence.c',
  'conflict.c',
  'encounters.c',
  'evidence.c',
  'handoffs.c',
  'probes.c',
  'traffic.c',
  'verdict.c',
)
