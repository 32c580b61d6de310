/* The arena's entries for threads and processes. Claiming one needs no run token. */
#pragma once

#include "inject/model/runtime.h"

/* These claim a free entry of the arena, for a process or a thread. They return NULL if there is none. */
HmProcessSlot *hm_claim_process(int pid, int parent);
HmSlot *hm_claim_slot(const HmProcessSlot *process);
