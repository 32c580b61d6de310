/*
 * Traps where the kernel reports only the watch nearest to one address of an access. That may be one of
 * several that the access touches, or one that it does not touch. Taken as it comes, a store of a pair would
 * seem to leave its second word alone. So the instruction decides which watches get a trap.
 */
#pragma once

#include "isa/isa.h"

/* One thread's, in one window. Starts as zeros. */
typedef struct {
    uint32_t reported[HM_MAX_WATCHES], given[HM_MAX_WATCHES];
    uint64_t stop_address, address; /* of the last access */
    uint32_t unreported; /* a bit for each watch that it was given to, and that may yet report it */
    bool is_blind;       /* a watch has spent its budget on others' traps, and its silence would mislead */
} HmTrapTally;

typedef struct {
    const HmSite *site;
    uint64_t stop_address;
    const HmRegisters *registers;
    const HmWatchEvent *watches; /* the thread's, by slot */
    uint32_t watch_count, slot;
} HmTrapReport;

/* Returns a bit for each slot that gets a trap, and fills its entry of `accesses` but for the code. */
uint32_t hm_share_out_trap(HmTrapTally *tally, const HmTrapReport *report, HmAccess accesses[HM_MAX_WATCHES]);
