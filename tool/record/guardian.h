/*
 * A second process that stops a window's breakpoints when this one is late, as after SIGSTOP. It shares the
 * descriptor table, so it holds no event or pipe of its own, and the kernel kills it when this process dies.
 * There is one for the whole process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A shared table is slow to grow, so start it once the many descriptors of an attach are open. */
bool hm_guardian_start(GError **error);
void hm_guardian_stop(void);

/* From soon after `deadline`, by hm_now, the events are kept disabled. This costs no system call. */
void hm_guardian_entrust(const int *events, uint32_t count, uint64_t deadline);
/* Must come before the events are closed, since their numbers get used again. */
void hm_guardian_take_back(void);
