/*
 * Passes signals on to the profiled command, unless the command has had them already.
 *
 * A signal that was sent to hitmap alone is meant for the command. One that was sent to the process group, or
 * to every process of a cgroup or a tree, has reached the command by itself, and many servers take a second
 * one to mean "quit without saving". The kernel does not tell a receiver who else got a signal, so two
 * witnesses (see witness.h) find that out. One is in hitmap's process group, and speaks for a command that is
 * still there. The other has a group of its own, and speaks for a command that has left.
 *
 * A supervisor may come to the witness before or after hitmap. So the relay holds each signal for a moment,
 * and passes it on only if the witness reports none of the same number from about that time. It runs in a
 * thread, so that signals keep their spacing, and do not merge, while the recorder is busy or blocked.
 *
 * The command stays in the process group that it would have had, so terminals and pipelines need no help.
 */
#pragma once

#include <glib.h>
#include <signal.h>

typedef struct HmRelay HmRelay;

/* Takes over `signals`, which every thread must have blocked. `pid` is the child that runs `command`. */
HmRelay *hm_relay_start(pid_t pid, char *const *command, const sigset_t *signals, GError **error);

/* Becomes readable, and stays so, once one of the signals has come. */
int hm_relay_fd(const HmRelay *relay);

/* Drops the signals that have not been passed on yet. */
void hm_relay_free(HmRelay *relay);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmRelay, hm_relay_free)
