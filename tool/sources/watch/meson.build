tool_sources += files(
  'gauges.c',
  'governor.c',
  'sites.c',
  'thread_pointers.c',
  'watch.c',
  'watch_trial.c',
)
