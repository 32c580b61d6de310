/*
 * Starter rules from a recording. Bytes that were falsely shared get the rule that a fix has to meet. Bytes
 * that different threads used, and that lie apart already, get the rule that keeps them so.
 */
#pragma once

#include "rules/subject.h"

/* Appends a rules file. Fails if the subject has no recording, or the recording calls for no rule. */
bool hm_starter_rules(const HmSubject *subject, uint32_t line_size, GString *out, GError **error);
