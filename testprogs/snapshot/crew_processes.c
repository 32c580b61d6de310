/* The parent takes no lock while backends run, so one that dies holding a lock cannot hang it. */
#include "crew.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    pid_t *pids; /* by member; 0 when not running */
    unsigned started;
    unsigned running;
} Children;

static _Noreturn void child_main(const Crew *crew, unsigned member, pid_t parent)
{
    /* The parent may have died before the signal was asked for. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    close(crew->gate_write);
    _exit(crew_run_member(crew, member) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool start_children(const Crew *crew, Children *children)
{
    unsigned wanted = crew_size(crew);
    children->pids = calloc(wanted, sizeof(pid_t));
    if (!children->pids) {
        warn("cannot start the backends");
        return false;
    }

    pid_t parent = getpid();
    for (unsigned member = 0; member < wanted; member++) {
        pid_t pid = fork();
        if (pid < 0) {
            warn("cannot start %s", crew_member_name(crew, member).text);
            return false;
        }
        if (pid == 0)
            child_main(crew, member, parent);
        children->pids[children->started++] = pid;
        children->running++;
    }
    return true;
}

static bool ended_well(const char *name, int status)
{
    if (WIFSIGNALED(status))
        warnx("%s died of signal %d (%s)", name, WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != EXIT_SUCCESS)
        warnx("%s exited with status %d", name, WEXITSTATUS(status));
    return status == 0;
}

/* Returns false at the first member that failed. */
static bool reap_ended(const Crew *crew, Children *children)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned member = 0; member < children->started; member++) {
            if (children->pids[member] != pid)
                continue;
            children->pids[member] = 0;
            children->running--;
            if (!ended_well(crew_member_name(crew, member).text, status))
                return false;
        }
    }
    return true;
}

static bool supervise(const Crew *crew, Children *children, const sigset_t *child_signal)
{
    while (reap_ended(crew, children)) {
        if (children->running == 0)
            return true;

        struct timespec left;
        bool timed = crew->job->seconds > 0;
        bool before_deadline = timed && crew_time_left(crew, &left);
        if (timed && !before_deadline)
            crew_stop(crew);
        sigtimedwait(child_signal, NULL, before_deadline ? &left : NULL);
    }
    return false;
}

static void kill_survivors(const Children *children)
{
    for (unsigned i = 0; i < children->started; i++) {
        if (children->pids[i])
            kill(children->pids[i], SIGKILL);
    }
    for (unsigned i = 0; i < children->started; i++) {
        while (children->pids[i] && waitpid(children->pids[i], NULL, 0) < 0 && errno == EINTR)
            continue;
    }
}

bool crew_run_processes(Crew *crew)
{
    /* An inherited SIG_IGN would discard the children's statuses. */
    signal(SIGCHLD, SIG_DFL);
    sigset_t child_signal, old_mask;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &child_signal, &old_mask);

    Children children = {0};
    bool all_started = start_children(crew, &children);
    crew_open_gate(crew);
    bool succeeded = all_started && supervise(crew, &children, &child_signal);
    kill_survivors(&children);
    free(children.pids);

    pthread_sigmask(SIG_SETMASK, &old_mask, NULL);
    return succeeded;
}
