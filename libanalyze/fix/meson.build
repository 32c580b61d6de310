libanalyze_sources += files(
  'alternatives.c',
  'arrays.c',
  'check.c',
  'draft.c',
  'fix.c',
  'geometry.c',
  'groups.c',
  'hot.c',
  'idioms.c',
  'origins.c',
  'plan.c',
  'rule_wording.c',
  'search.c',
  'separate.c',
  'true_sharing.c',
  'wording.c',
)
unit_tests += ['fix']
