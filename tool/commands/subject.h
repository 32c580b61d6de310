/* What `check` and `layout` share: the flags that say what to read, and where the result goes. */
#pragma once

#include "commands/flags.h"
#include "commands/result.h"
#include "rules/subject.h"

typedef struct {
    HmLayoutFlags layout;
    HmInputFlags input;
    HmResultFlags result;
    char *recording;
    GOptionEntry entries[2];
} HmSubjectFlags;

void hm_subject_flags_init(HmSubjectFlags *flags);
void hm_subject_flags_clear(HmSubjectFlags *flags);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmSubjectFlags, hm_subject_flags_clear)

/* Reads `files`, of which there is at least one. */
HmSubject *hm_subject_flags_open(HmSubjectFlags *flags, char *const *files, GError **error);

/* For a flag that means something a little different to one verb. */
void hm_describe_flag(GOptionEntry *entries, const char *name, const char *description);

/* Fails if `path` is one of `inputs`. Either may be NULL. */
bool hm_refuse_overwriting(const char *path, char *const *inputs, GError **error);
