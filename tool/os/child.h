/* The profiled command. It is forked early and held, so that it starts only once everything is ready for it.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;  /* 0 when there is none */
    int socket; /* to the held child: a byte lets it go, and an errno comes back if its exec fails */
    const char *name;
    bool exited;
    int status; /* as a shell gives it: 128 plus the signal, for a command that was killed */
} HmChild;

/* The command gets this process's streams, signal handling and limits as they are at this call. */
bool hm_child_fork(HmChild *child, char *const *command, char *const *environment, GError **error);

/* Lets it exec, and fails if it cannot. */
bool hm_child_release(HmChild *child, GError **error);

/* Does not wait. */
bool hm_child_has_exited(HmChild *child);

/* A child that was never released exits without running the command. */
void hm_child_clear(HmChild *child);
