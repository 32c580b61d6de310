libanalyze_sources += files(
  'pmu.c',
  'sampled.c',
)
