/* Who called the allocator, found in a few nanoseconds and without frame pointers. */
#pragma once

#include "base/hash.h"
#include "inject/heap/pool.h"

/* The registers of the calling function. */
typedef struct {
    uintptr_t return_address, sp, fp;
} HmCallSite;

/* A macro, since it must be in the very function that the program calls. */
#define HM_CALL_SITE                                                                                         \
    (&(HmCallSite){(uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_frame_address(0) + 16,       \
                   *(uintptr_t *)__builtin_frame_address(0)})

typedef struct {
    uint64_t key; /* a hash of the return addresses; never 0 */
    uintptr_t sp;
    uint32_t depth, unloads;
    uint32_t slots[HM_HEAP_STACK_DEPTH];   /* where each return address lay, in words from `sp` */
    uint64_t returns[HM_HEAP_STACK_DEPTH]; /* innermost first */
} HmCallStack;

enum {
    HM_RECENT_STACK_BITS = 5
};

/* One thread's. Starts as zeros. */
typedef struct {
    uintptr_t sp;
    uint32_t caller_slot; /* where the second return address lies */
} HmRecentFrame;

typedef struct {
    HmRecentFrame frames[1 << HM_RECENT_STACK_BITS];
    HmCallStack stacks[1 << HM_RECENT_STACK_BITS];
} HmRecentStacks;

/* The result lies in `recent`. */
const HmCallStack *hm_callers_of(const HmCallSite *site, HmRecentStacks *recent);

/* Call it when a library has been unloaded: other code may take its addresses. */
void hm_callers_forget(void);
