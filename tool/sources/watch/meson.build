tool_sources += files(
  'governor.c',
  'habits.c',
  'sites.c',
  'thread_pointers.c',
  'watch.c',
  'watch_trial.c',
)
