libanalyze_sources += files(
  'aim.c',
  'budget.c',
  'pacing.c',
  'plan.c',
  'priority.c',
  'runners.c',
  'suspects.c',
)
