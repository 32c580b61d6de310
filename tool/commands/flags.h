/* Reading a verb's arguments, and the flags that recording and reporting both take. */
#pragma once

#include "commands/machine.h"
#include "contention/profile.h"

typedef struct {
    const char *usage, *summary;
    const GOptionEntry *groups[10]; /* ends with NULL */
    bool takes_command; /* the first word that is no flag begins a command, whose own flags follow */
} HmVerb;

/* Returns the words that are not flags, which the caller frees with g_strfreev; NULL on failure. */
char **hm_parse_flags(const HmVerb *verb, char **arguments, GError **error);

bool hm_parse_count(const char *flag, const char *text, uint64_t least, uint64_t most, uint32_t *count,
                    GError **error);

/* The number may be followed by its `unit`. */
bool hm_parse_amount(const char *flag, const char *text, const char *unit, double least, double most,
                     double *amount, GError **error);

typedef struct {
    char **layout_files;
    char *line_size_text;
    gboolean no_extract;
    GOptionEntry entries[4];
    /* Set by hm_layout_flags_check. */
    HmLayout *tables;   /* NULL when none were given */
    uint32_t line_size; /* 0 when none was given */
} HmLayoutFlags;

void hm_layout_flags_init(HmLayoutFlags *flags);
bool hm_layout_flags_check(HmLayoutFlags *flags, GError **error);
void hm_layout_flags_clear(HmLayoutFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmLayoutFlags, hm_layout_flags_clear)

/* The types that the user gives to allocation sites, and to functions' base registers. */
typedef struct {
    char **texts[2]; /* by HmClaimKind */
    GOptionEntry entries[3];
    /* Set by hm_claim_flags_check. */
    GStringChunk *strings;
    GArray *claims;
} HmClaimFlags;

void hm_claim_flags_init(HmClaimFlags *flags);
bool hm_claim_flags_check(HmClaimFlags *flags, GError **error);
void hm_claim_flags_clear(HmClaimFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmClaimFlags, hm_claim_flags_clear)

/* For any verb that reads a recording or a perf.data: where its binaries are, and what its memory holds. */
typedef struct {
    char *symfs;
    char **bindings;
    GOptionEntry entries[3];
    HmMachineFlags machine;
    HmClaimFlags types;
    /* Set by hm_input_flags_check. */
    GStringChunk *strings;
    GArray *placements;
    HmAnalysisOptions options;
} HmInputFlags;

void hm_input_flags_init(HmInputFlags *flags);

/* Borrows `layout`, which has been checked. */
bool hm_input_flags_check(HmInputFlags *flags, const HmLayoutFlags *layout, GError **error);
void hm_input_flags_clear(HmInputFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmInputFlags, hm_input_flags_clear)
