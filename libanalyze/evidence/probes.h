/*
 * Addresses for samples whose instruction overwrote its own address register. A probe stops the same thread
 * just before that instruction; its samples are then dealt out over the addresses that the probe saw.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "program/program.h"

typedef struct HmProbes HmProbes;

HmProbes *hm_probes_new(void);
void hm_probes_free(HmProbes *probes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmProbes, hm_probes_free)

void hm_probes_add(HmProbes *probes, const HmEvent *probe);

/* For a recorder: once there are many, drops those of threads that have ended. */
void hm_probes_forget_ended(HmProbes *probes, HmProgram *program);

/* For another pass over the same events: until a probe comes up again, the first of its kind stands in. */
void hm_probes_rewind(HmProbes *probes);

/* Gives addresses to the sample's unplaced accesses where it can. Returns a bit for each that it placed. */
uint32_t hm_probes_place(HmProbes *probes, HmEvent *sample);
