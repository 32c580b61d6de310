/* What a fix needs to know of a line that only the program can tell: its language, and what holds its data.
 */
#pragma once

#include "profile/profile.h"

/*
 * For a line whose uses are sorted. Gives it its language and each use its storage, and names the elements
 * that follow a pointer's target where the accesses show it to be an array.
 */
void hm_line_trace_origins(HmLine *line, const HmProgram *program, GStringChunk *strings);
