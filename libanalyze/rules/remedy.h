/* The fix for a broken rule: describes the rule's operands to fix/, and puts its answer into the violation.
 */
#pragma once

#include "fix/search.h"
#include "rules/kinds.h"

/* A fix of that kind for the site of `a`, as it is now. Its moves are `a` and `b`, which may be the same. */
HmFix hm_rule_fix(const HmRuleTrial *trial, HmFixKind kind, const HmPart *a, const HmPart *b);

/* The least padding and alignment that take the hazard away. Its kind is HM_FIX_NONE if none does. */
HmFix hm_rule_search_fix(const HmRuleTrial *trial, const HmPart *a, const HmPart *b, HmMove move,
                         HmHazard *hazard);

/* Gives the violation the fix and its words, unless the kind is HM_FIX_NONE. `part` is what the fix is for.
 */
void hm_violation_set_fix(HmViolation *violation, const HmRuleTrial *trial, const HmPart *part, HmFix fix);
