/* The arena's entries for threads and processes. Claiming one needs no run token. */
#pragma once

#include "inject/model/runtime.h"

/* Both give NULL when all are taken. */
HmProcessSlot *hm_claim_process(int pid, int parent);
HmSlot *hm_claim_slot(const HmProcessSlot *process);
