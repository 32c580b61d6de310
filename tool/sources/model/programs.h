/* Whether a command would run anything that was built with `hitmap cc`. */
#pragma once

#include "elf/elf_file.h"

#include <stdbool.h>

typedef enum {
    HM_BUILT_PLAINLY,
    HM_BUILT_UNKNOWN, /* a script or a launcher, which may start one; or a command that is missing */
    HM_BUILT_FOR_MODEL,
} HmBuilt;

HmBuilt hm_command_built(char *const *command);

/* Whether it is linked to the model's runtime. */
bool hm_file_is_built_for_model(const HmElfFile *file);
