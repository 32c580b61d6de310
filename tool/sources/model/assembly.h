/*
 * Finds machine code, in a binary built for the model, that writes memory without telling the runtime. It is
 * inline assembly, or was compiled without the hooks. The compiler's own code has three marks that such code
 * may lack:
 *
 * - It has no atomic instruction, since each has become a call.
 * - It never updates memory in one instruction, since a hook is called between the load and the store.
 * - A loop that stores also calls a hook for stores.
 *
 * The compiler leaves out the hooks for a function's own variables and for the struct that it returns, so
 * addresses that may be those are passed over. Assembly that writes no memory, such as `pause`, is harmless.
 */
#pragma once

#include "elf/image.h"

/* Appends the names of the functions that have such code. The array frees them. */
void hm_find_unhooked_writes(HmImage *image, GPtrArray *functions);
