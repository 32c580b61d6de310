/* The flags that describe the modelled machine. */
#pragma once

#include <glib.h>

#include "profile/machine.h"

typedef struct {
    char *cores, *sockets;
    GOptionEntry entries[3];
} HmMachineFlags;

void hm_machine_flags_init(HmMachineFlags *flags);

/* What was not given is 0. */
bool hm_machine_flags_check(const HmMachineFlags *flags, HmMachine *machine, GError **error);

void hm_machine_flags_clear(HmMachineFlags *flags);
