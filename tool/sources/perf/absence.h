/*
 * A thread pays at every context switch for having perf events, even stopped ones. So the recorder can close
 * them all for a while. That includes the recorder's own: a thread that has once had an event goes on paying
 * while any task has one. On its return it attaches anew, and learns from /proc what it has missed.
 */
#pragma once

#include "sources/perf/feed.h"

typedef struct HmAbsence HmAbsence;

/* NULL, and nothing changes, if a process could not be attached to again. */
HmAbsence *hm_absence_begin(HmFeed *feed);

/* False once every process that it left has been reaped. */
bool hm_absence_has_tasks(const HmAbsence *absence);

/* `visit` gets stand-ins for the records of forks, execs and exits. The events start stopped. */
void hm_absence_end(const HmAbsence *absence, HmFeed *feed, HmRecordVisitor *visit);

void hm_absence_free(HmAbsence *absence);
