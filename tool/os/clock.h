/* The time, and what of it this process has used. */
#pragma once

#include <stdint.h>

#include "base/time_units.h"

/* Nanoseconds, by the clock that stamps perf records. */
uint64_t hm_now(void);

/* The nanoseconds that this process has run. */
uint64_t hm_own_cpu_time(void);
