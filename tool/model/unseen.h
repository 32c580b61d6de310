/* Notes what the model could not see: libraries without hooks, and atomics in inline assembly. */
#pragma once

#include "capture/journal.h"
#include "program/images.h"

void hm_note_unseen(HmJournal *journal, const HmImages *images);
