/* Times are counted in nanoseconds. */
#pragma once

#define HM_MILLISECOND 1000000ULL
#define HM_SECOND (1000 * HM_MILLISECOND)
