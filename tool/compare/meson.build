tool_sources += files(
  'comparison.c',
  'metric.c',
  'runner.c',
  'shell.c',
  'sweep.c',
)
