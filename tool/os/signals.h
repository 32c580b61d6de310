/* Signals as a descriptor, so that none of them can end or stop the recorder while a watchpoint is set. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <stdbool.h>

typedef struct {
    int fd;
    sigset_t endings; /* those of kind HM_SIGNAL_END */
    sigset_t previous_mask;
} HmSignals;

typedef enum {
    HM_SIGNAL_NONE,
    HM_SIGNAL_CHILD,
    HM_SIGNAL_END,     /* Ctrl-C and its kin */
    HM_SIGNAL_SUSPEND, /* Ctrl-Z */
} HmSignalKind;

typedef struct {
    HmSignalKind kind;
    int number;
} HmSignal;

/* A closed pipe or a limit on file size becomes an error of the write that met it. */
void hm_signals_survive_failed_writes(void);

bool hm_signals_catch(HmSignals *signals, GError **error);
void hm_signals_release(HmSignals *signals);

/* The endings stay blocked, but no longer come through this descriptor. */
void hm_signals_give_up_endings(const HmSignals *signals);

/* Does not wait. */
HmSignal hm_signals_next(const HmSignals *signals);

/* Stops as Ctrl-Z would have, and returns when continued. */
void hm_signals_suspend(void);
