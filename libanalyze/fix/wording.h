/* A fix in words, for the program's language. */
#pragma once

#include "profile/fix.h"

/*
 * Sentences for one change, without its `also` and `true_part`. Where they are advice on a line, what is to
 * be done follows "Try:". The caller frees them.
 */
char *hm_word_fix(const HmFix *fix);

/* Likewise for the fix of a broken rule, as an instruction. */
char *hm_word_rule_fix(const HmFix *fix);
