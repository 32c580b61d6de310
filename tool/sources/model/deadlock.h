/* Finds threads that can never go on, from the waits that the runtime shows in the arena. */
#pragma once

#include "sources/model/ring.h"

/* Starts as zeros. */
typedef struct {
    uint64_t next_look, since;
    uint64_t digest; /* of the waits that looked hopeless */
    uint32_t sweeps;
    bool has_warned;
} HmDeadlockWatch;

/* Call it often. It notes a deadlock and kills the processes in it; where it cannot be sure, it only warns.
 */
void hm_deadlock_look(HmDeadlockWatch *watch, HmRingReader *reader);
