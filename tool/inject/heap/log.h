/*
 * Telling the recorder. Nothing here allocates or changes errno, and all of it does nothing when no recorder
 * listens.
 */
#pragma once

#include <stddef.h>

#include "inject/heap/callers.h"

#define HM_EXPORT __attribute__((visibility("default")))

/* Call it once the allocator has returned. `size_argument` says which argument held the size, from 0. */
void hm_log_allocation(const void *block, size_t size, unsigned size_argument, const HmCallSite *site);

/* HM_LOG_FREE, before the allocator can give the block to another thread; or HM_LOG_KEEP. */
void hm_log_address(HmLogKind kind, const void *block);

/* For the calling thread. */
void hm_log_thread(uintptr_t stack, size_t stack_size, uintptr_t locals, size_t locals_size);
