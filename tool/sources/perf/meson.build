tool_sources += files(
  'absence.c',
  'attach.c',
  'cpu_time.c',
  'feed.c',
  'perf.c',
  'prices.c',
  'refusal.c',
  'rings.c',
  'sampler.c',
  'window.c',
)
