/* Why --heap cannot see a program's allocations. */
#pragma once

#include "elf/image.h"

/* A sentence on an executable, which the caller frees; or NULL if nothing in the file stands in the way. */
char *hm_heap_obstacle(HmImage *executable);
