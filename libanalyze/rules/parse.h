/* From a line of a rules file to its words and options. What the words mean is up to the rule's kind. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *file;
    unsigned line;
    GPtrArray *words;   /* the kind and then its operands, without `struct`; empty for a line with no rule */
    uint32_t line_size; /* 0 unless the rule has its own */
    char *waiver;       /* the reason, or NULL */
} HmRule;

/* Sets all but the file and the line. Clear the rule even after a failure. */
bool hm_rule_parse(const char *text, HmRule *rule, GError **error);

void hm_rule_clear(HmRule *rule);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmRule, hm_rule_clear)

/* The rule in one spelling, however it was typed, without its waiver. The caller frees it. */
char *hm_rule_text(const HmRule *rule);

/* Decimal, or hexadecimal after 0x. */
bool hm_parse_number(const char *word, uint64_t *number, GError **error);
bool hm_parse_line_size(const char *word, uint32_t *line_size, GError **error);
bool hm_parse_alignment(const char *word, uint64_t *align, GError **error);

typedef struct {
    const char *sign; /* "==", "<=", ">=", "<" or ">" */
    uint64_t limit;
} HmLimit;

bool hm_parse_limit(const char *sign, const char *limit, HmLimit *comparison, GError **error);
bool hm_limit_holds(const HmLimit *comparison, uint64_t value);

/* The value nearest to `value` for which it holds. */
uint64_t hm_limit_goal(const HmLimit *comparison, uint64_t value);
