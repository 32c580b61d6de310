#include "os/relay.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "os/witness.h"

/* How far apart hitmap and a witness may get what counts as one signal. */
#define HOLD (200 * G_TIME_SPAN_MILLISECOND)
/* timeout(1) signals its child, and at once its whole group. hitmap may get both, and the witness gets one.
 */
#define BURST (20 * G_TIME_SPAN_MILLISECOND)

typedef struct {
    pid_t witness; /* that got it; for a signal to hitmap, the one that speaks for the command */
    int number;
    gint64 time;
    gint64 matched; /* of a witness's signal: when hitmap got the one that it has accounted for, or 0 */
} Arrival;

struct HmRelay {
    pid_t command;
    pid_t inside, outside; /* the witnesses, by whether they are in hitmap's process group */
    int signal_fd, testimony[2], signalled_fd, quit_fd;
    GThread *thread;
    GArray *held, *witnessed; /* Arrival, oldest first */
};

static void take_arrivals(HmRelay *relay, gint64 now)
{
    for (struct signalfd_siginfo info; read(relay->signal_fd, &info, sizeof info) == sizeof info;) {
        eventfd_write(relay->signalled_fd, 1);
        pid_t witness = getpgid(relay->command) == getpgrp() ? relay->inside : relay->outside;
        /* It may have been stopped together with hitmap, and not continued. */
        kill(witness, SIGCONT);
        g_array_append_vals(relay->held, &(Arrival){witness, (int)info.ssi_signo, now, 0}, 1);
    }
    for (HmTestimony said; read(relay->testimony[0], &said, sizeof said) == sizeof said;)
        g_array_append_vals(relay->witnessed, &(Arrival){said.witness, said.number, now, 0}, 1);
}

/* Each of the witness's signals accounts for one of hitmap's, or for one burst of them. */
static bool was_witnessed(HmRelay *relay, const Arrival *signal)
{
    bool is_in_burst = false;
    for (size_t i = 0; i < relay->witnessed->len; i++) {
        Arrival *seen = &g_array_index(relay->witnessed, Arrival, i);
        if (seen->witness != signal->witness || seen->number != signal->number ||
            seen->time < signal->time - HOLD)
            continue;
        if (!seen->matched) {
            seen->matched = signal->time;
            return true;
        }
        is_in_burst |= signal->time - seen->matched <= BURST;
    }
    return is_in_burst;
}

/* Once the command has been waited for, its pid may be another process's. */
static bool is_running(pid_t child)
{
    siginfo_t info = {0};
    return waitid(P_PID, child, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && !info.si_pid;
}

/* Returns the microseconds until the next signal is due, or -1 if none is held. */
static gint64 pass_on_what_is_due(HmRelay *relay, gint64 now)
{
    for (; relay->held->len; g_array_remove_index(relay->held, 0)) {
        const Arrival *signal = &g_array_index(relay->held, Arrival, 0);
        if (now < signal->time + HOLD)
            return signal->time + HOLD - now;
        if (!was_witnessed(relay, signal) && is_running(relay->command))
            kill(relay->command, signal->number);
    }
    while (relay->witnessed->len && g_array_index(relay->witnessed, Arrival, 0).time < now - HOLD)
        g_array_remove_index(relay->witnessed, 0);
    return -1;
}

static void *run_relay(void *data)
{
    HmRelay *relay = data;
    struct pollfd fds[] = {
        {relay->quit_fd, POLLIN, 0}, {relay->signal_fd, POLLIN, 0}, {relay->testimony[0], POLLIN, 0}};
    for (gint64 wait = -1; !fds[0].revents;) {
        ppoll(fds, G_N_ELEMENTS(fds), wait < 0 ? NULL : &(struct timespec){0, wait * 1000}, NULL);
        gint64 now = g_get_monotonic_time();
        take_arrivals(relay, now);
        wait = pass_on_what_is_due(relay, now);
    }
    return NULL;
}

HmRelay *hm_relay_start(pid_t pid, char *const *command, const sigset_t *signals, GError **error)
{
    g_autoptr(HmRelay) relay = g_new(HmRelay, 1);
    *relay = (HmRelay){.command = pid,
                       .signal_fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK),
                       .testimony = {-1, -1},
                       .signalled_fd = eventfd(0, EFD_CLOEXEC),
                       .quit_fd = eventfd(0, EFD_CLOEXEC),
                       .held = g_array_new(FALSE, FALSE, sizeof(Arrival)),
                       .witnessed = g_array_new(FALSE, FALSE, sizeof(Arrival))};
    if (relay->signal_fd < 0 || relay->signalled_fd < 0 || relay->quit_fd < 0 ||
        pipe2(relay->testimony, O_CLOEXEC) < 0 || fcntl(relay->testimony[0], F_SETFL, O_NONBLOCK) < 0) {
        hm_fail_errno(error, "cannot catch signals");
        return NULL;
    }
    relay->inside = hm_witness_start(command, signals, relay->testimony[1]);
    relay->outside = relay->inside < 0 ? -1 : hm_witness_start(command, signals, relay->testimony[1]);
    if (relay->outside < 0 || setpgid(relay->outside, 0) < 0) {
        hm_fail_errno(error, "cannot start a process to watch for signals");
        return NULL;
    }
    relay->thread = g_thread_try_new("signal relay", run_relay, relay, error);
    return relay->thread ? g_steal_pointer(&relay) : NULL;
}

int hm_relay_fd(const HmRelay *relay)
{
    return relay->signalled_fd;
}

void hm_relay_free(HmRelay *relay)
{
    if (relay->thread) {
        eventfd_write(relay->quit_fd, 1);
        g_thread_join(relay->thread);
    }
    hm_witness_stop(relay->inside);
    hm_witness_stop(relay->outside);
    const int fds[] = {relay->signal_fd, relay->testimony[0], relay->testimony[1], relay->signalled_fd,
                       relay->quit_fd};
    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    g_array_unref(relay->held);
    g_array_unref(relay->witnessed);
    g_free(relay);
}
