#include "os/signals.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include "base/error.h"

static void do_nothing(G_GNUC_UNUSED int number)
{
}

/* A handler, because exec resets that, and would leave the signal ignored in the command. */
static void disarm(int number)
{
    struct sigaction before;
    if (sigaction(number, NULL, &before) == 0 && before.sa_handler == SIG_DFL)
        sigaction(number, &(struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_RESTART}, NULL);
}

void hm_signals_survive_failed_writes(void)
{
    disarm(SIGXFSZ);
    disarm(SIGPIPE);
}

static void add_all_but_endings(sigset_t *set)
{
    static const int others[] = {SIGCHLD, SIGTSTP, SIGTTIN, SIGTTOU};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        sigaddset(set, others[i]);
}

bool hm_signals_catch(HmSignals *signals, GError **error)
{
    sigemptyset(&signals->endings);
    sigaddset(&signals->endings, SIGINT);
    sigaddset(&signals->endings, SIGTERM);
    sigaddset(&signals->endings, SIGQUIT);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&signals->endings, SIGHUP);
    sigset_t set = signals->endings;
    add_all_but_endings(&set);
    signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    if (signals->fd < 0)
        return hm_fail_errno(error, "cannot catch signals");

    sigprocmask(SIG_BLOCK, &set, &signals->previous_mask);
    return true;
}

void hm_signals_give_up_endings(const HmSignals *signals)
{
    sigset_t set;
    sigemptyset(&set);
    add_all_but_endings(&set);
    signalfd(signals->fd, &set, 0);
}

void hm_signals_release(HmSignals *signals)
{
    if (signals->fd < 0)
        return;
    /* A Ctrl-C that ended the command must not end the report too. */
    while (sigtimedwait(&signals->endings, NULL, &(struct timespec){0}) > 0)
        continue;
    while (hm_signals_next(signals).kind != HM_SIGNAL_NONE)
        continue;
    close(signals->fd);
    signals->fd = -1;
    sigprocmask(SIG_SETMASK, &signals->previous_mask, NULL);
}

HmSignal hm_signals_next(const HmSignals *signals)
{
    struct signalfd_siginfo info;
    if (read(signals->fd, &info, sizeof info) != sizeof info)
        return (HmSignal){.kind = HM_SIGNAL_NONE};
    int number = (int)info.ssi_signo;
    bool suspends = number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    HmSignalKind kind = number == SIGCHLD ? HM_SIGNAL_CHILD : suspends ? HM_SIGNAL_SUSPEND : HM_SIGNAL_END;
    return (HmSignal){kind, number};
}

void hm_signals_suspend(void)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    raise(SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}
