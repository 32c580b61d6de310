/* The blocks on a line, and what they say of why it is shared. */
#pragma once

#include "contention/profile.h"

/* Lists the blocks of a line's sorted uses, and numbers those that would have one name. */
void hm_line_list_allocations(HmLine *line, const HmProgram *program, GStringChunk *strings);

/*
 * For a line whose falsely shared pair lies in allocations: sets its cause, and adds the cure. False when the
 * cure is the usual one for such fields.
 */
bool hm_advise_on_allocations(HmLine *line, const HmFieldPair *pair, const HmProfile *profile);

/* Whether the threads of a pair were each seen only in blocks that the other was not seen in. */
bool hm_pair_may_be_reuse(const HmLine *line, const HmFieldPair *pair);

/* "inside_object", "unaligned_base", "neighbouring_allocations" or NULL. */
const char *hm_cause_name(HmCause cause);

/* "heap", "stack" or "thread_local". */
const char *hm_block_kind_name(HmBlockKind kind);
