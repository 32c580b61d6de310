/*
 * A thread pays at every context switch for having perf events, even stopped ones. So the recorder can close
 * them all for a while. That includes the recorder's own: a thread that has once had an event goes on paying
 * while any task has one. On its return it attaches anew, and learns from /proc what it has missed.
 */
#pragma once

#include "sources/perf/feed.h"

typedef struct HmDetachment HmDetachment;

/* NULL, and nothing changes, if a process could not be attached to again. */
HmDetachment *hm_detachment_begin(HmFeed *feed);

/* False once every process that it left has been reaped. */
bool hm_detachment_has_tasks(const HmDetachment *detachment);

/* `visit` gets stand-ins for the records of forks, execs and exits. The events start stopped. */
void hm_detachment_end(const HmDetachment *detachment, HmFeed *feed, HmRecordVisitor *visit);

void hm_detachment_free(HmDetachment *detachment);
