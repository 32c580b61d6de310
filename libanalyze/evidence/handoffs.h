/* What the order of a line's traps shows: whether the line goes between CPUs, and whether its bytes do. */
#pragma once

#include "evidence/evidence.h"

enum {
    /* Traps this close on two CPUs are a handoff. A trap itself takes some 15 µs. */
    HM_HANDOFF_NANOSECONDS = 200000
};

typedef enum {
    HM_TURNS_NO_SIGN,
    HM_TURNS_POSSIBLE, /* no bytes were seen to move, but little was watched that could show it */
    HM_TURNS_SHOWN,
} HmTurns;

/* Takes a trap of `thread`. */
void hm_handoffs_add(HmWatchEvidence *watched, HmThreadEvidence *thread, HmSighting now);

/*
 * Whether the address may have been unmapped and mapped anew in between, which makes it other memory. The
 * kernel reports no unmapping, and reports a new mapping together with the neighbours that it has joined. So
 * this says nothing about the line as a whole: a line that is really shared has many sightings with no
 * mapping between them.
 */
bool hm_sighting_is_in_new_mapping(const HmSighting *earlier, const HmSighting *now);

/* A thread that gets an address which another has freed or unmapped shares nothing with that one. */
bool hm_sighting_is_reuse(const HmSighting *earlier, const HmSighting *now);

/*
 * Whether the line keeps moving between CPUs and its bytes do not. Threads that use the same bytes then do so
 * at different times, as when a pool's threads take over each other's tasks.
 */
HmTurns hm_line_bytes_go_in_turns(const HmLineEvidence *line);

/*
 * The same for each field by itself, so that one that is really shared does not hide the turns that are taken
 * on the others. Sets `in_turns` at the first byte of each such field. The data behind a lock also stays with
 * one thread at a time, so a field counts only if it is written at the same time as another that does.
 */
void hm_line_find_fields_in_turns(const HmLineEvidence *line, uint32_t line_size, bool *in_turns);

/*
 * Whether the bytes seem to go in turns, although one sharer only reads some that another writes. A thread
 * that takes over a task would write them too, so the windows have more likely failed to catch those two
 * together.
 */
bool hm_line_has_unmet_reader(const HmLineEvidence *line, uint32_t line_size);

/*
 * For tasks that change threads all the time. Each change takes the task's bytes along, once. Only bytes that
 * go there and back are in use at once, and a line where none does, and most moves are for other bytes, has
 * none.
 */
bool hm_line_bytes_are_used_at_once(const HmLineEvidence *line);
bool hm_line_bytes_only_follow_tasks(const HmLineEvidence *line);
