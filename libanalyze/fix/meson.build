libanalyze_sources += files(
  'advice.c',
  'alternatives.c',
  'arrays.c',
  'check.c',
  'draft.c',
  'groups.c',
  'hot.c',
  'idioms.c',
  'plan.c',
  'rule_wording.c',
  'search.c',
  'separate.c',
  'true_sharing.c',
  'wording.c',
)
unit_tests += ['fix']
