/* The flags that say how to read a program or its recording: tables, types, binaries and the machine. */
#pragma once

#include "commands/flags.h"
#include "commands/machine.h"
#include "profile/profile.h"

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
    /* Set by hm_input_flags_check. */
    GStringChunk *strings;
    GArray *claims;
} HmClaimFlags;

/* For any verb that reads a recording or a perf.data: where its binaries are, and what its memory holds. */
typedef struct {
    char *symfs;
    char **bindings;
    GOptionEntry entries[3];
    HmLayoutFlags layout;
    HmMachineFlags machine;
    HmClaimFlags types;
    /* Set by hm_input_flags_check. */
    GStringChunk *strings;
    GArray *placements;
    HmAnalysisOptions options;
} HmInputFlags;

/* For an HmVerb's groups. */
#define HM_INPUT_GROUPS(flags)                                                                               \
    (flags).layout.entries, (flags).entries, (flags).machine.entries, (flags).types.entries

void hm_input_flags_init(HmInputFlags *flags);

/* `output` is the path that the verb will write, or NULL. */
bool hm_input_flags_check(HmInputFlags *flags, const char *output, GError **error);
void hm_input_flags_clear(HmInputFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmInputFlags, hm_input_flags_clear)

/* The one recording among a verb's words, or the default. */
const char *hm_recording_named(const char *verb, char **words, GError **error);

/* As hm_reader_open, with advice when the default is missing. */
HmReader *hm_recording_open(const char *path, GError **error);
