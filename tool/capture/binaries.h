/* The program's binaries: opens each once, and records its symbols and tables. */
#pragma once

#include "capture/journal.h"
#include "elf/image.h"

typedef struct HmBinaries HmBinaries;

HmBinaries *hm_binaries_new(HmJournal *journal);
void hm_binaries_free(HmBinaries *binaries);

/* Sets the binary and bias of an executable mapping, if the very file that the process mapped can be opened.
 */
void hm_binaries_identify(HmBinaries *binaries, uint32_t pid, HmMappingEvent *mapping);

/* Ids run from 1 to the count. */
uint32_t hm_binaries_count(const HmBinaries *binaries);
HmImage *hm_binaries_image(const HmBinaries *binaries, uint32_t id);
