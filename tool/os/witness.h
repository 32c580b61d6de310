/*
 * A witness is an idle child process that reports the signals that it gets. It stands beside the profiled
 * command, so that whatever selects the command for a signal selects the witness too: it has the same parent,
 * user and cgroup, and its command line ends with the command's. Neither that line nor its name says
 * "hitmap", so that `pkill hitmap` passes it by.
 *
 * It shares this process's descriptor table, so it keeps no pipe open, and it dies when this process does.
 */
#pragma once

#include <signal.h>
#include <sys/types.h>

/* What a witness writes for each signal. */
typedef struct {
    pid_t witness;
    int number;
} HmTestimony;

/* The caller must have blocked `signals`. Returns the witness's pid, or -1 with errno set. */
pid_t hm_witness_start(char *const *command, const sigset_t *signals, int report_fd);
void hm_witness_stop(pid_t witness);
