/* Notes what the model could not see: libraries without hooks, and atomics in inline assembly. */
#pragma once

#include "program/images.h"
#include "record/journal.h"

void hm_note_unseen(HmJournal *journal, const HmImages *images);
