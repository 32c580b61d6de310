libanalyze_sources += files(
  'arrays.c',
  'check.c',
  'fix.c',
  'geometry.c',
  'groups.c',
  'hot.c',
  'idioms.c',
  'origins.c',
  'plan.c',
  'search.c',
  'true_sharing.c',
  'wording.c',
)
