/*
 * A second process that stops a window's breakpoints when this one is late, as after SIGSTOP. It shares the
 * descriptor table, so it holds no event or pipe of its own, and the kernel kills it when this process dies.
 * There is one for the whole process.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Start it after an attach has opened its many descriptors, since a shared descriptor table grows slowly. */
bool hm_guardian_start(GError **error);
void hm_guardian_stop(void);

/* Has the guardian disable the events soon after `deadline`, by hm_now. This call makes no system call. */
void hm_guardian_entrust(const int *events, uint32_t count, uint64_t deadline);
/* Withdraws the events. Call it before closing them, since their descriptors' numbers will be reused. */
void hm_guardian_take_back(void);
