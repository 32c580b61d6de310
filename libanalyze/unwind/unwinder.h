/*
 * A sample's callers, from its registers and a copy of the top of its stack. It runs while recording, so that
 * only the callers' addresses are kept. It needs neither frame pointers nor libdw.
 */
#pragma once

#include "program/images.h"

enum {
    /* Enough to get out of libc, and out of the layers of an unoptimised std::mutex. */
    HM_UNWOUND_BYTES = 512,
    HM_MAX_CALLERS = 12,
};

typedef struct {
    const HmIsa *isa;
    uint64_t ip;
    const HmRegisters *registers;
    const uint8_t *stack; /* from the stack pointer up */
    size_t stack_size;
} HmStoppedThread;

typedef struct HmUnwinder HmUnwinder;

/* Borrows `images`. */
HmUnwinder *hm_unwinder_new(HmImages *images);
void hm_unwinder_free(HmUnwinder *unwinder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmUnwinder, hm_unwinder_free)

/* The result lasts until the next call. It ends where the copy does, or at code that no table covers. */
HmStack hm_unwind(HmUnwinder *unwinder, const HmProcess *process, const HmStoppedThread *thread);
