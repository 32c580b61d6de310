/* What `check` and `layout` share: the flags that say what to read, and where the result goes. */
#pragma once

#include "commands/input.h"
#include "commands/result.h"
#include "rules/subject.h"

typedef struct {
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
