libanalyze_sources += files(
  'aim.c',
  'backend.c',
  'budget.c',
  'pacing.c',
  'plan.c',
  'priority.c',
  'runners.c',
  'scheduler.c',
  'suspects.c',
  'tuning.c',
)
unit_tests += ['aiming', 'pacing', 'scheduler']
