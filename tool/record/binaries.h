/* The program's binaries: opens each once, and records its symbols and tables. */
#pragma once

#include "program/images.h"
#include "record/journal.h"

typedef struct HmBinaries HmBinaries;

/* Borrows `images`, which gets the files. */
HmBinaries *hm_binaries_new(HmJournal *journal, HmImages *images);
void hm_binaries_free(HmBinaries *binaries);

/* Sets the binary and bias of an executable mapping, if the very file that the process mapped can be opened.
 */
void hm_binaries_identify(HmBinaries *binaries, uint32_t pid, HmMappingEvent *mapping);
