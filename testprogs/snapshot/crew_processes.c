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
    pid_t *pids; /* by backend; 0 when not running */
    unsigned started;
    unsigned running;
} Children;

static _Noreturn void child_main(const Crew *crew, unsigned backend, pid_t parent)
{
    /* The parent may have died before the signal was asked for. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
        _exit(EXIT_FAILURE);
    close(crew->gate_write);
    _exit(crew_run_backend(crew, backend) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static bool start_children(const Crew *crew, Children *children)
{
    unsigned wanted = crew->engine->config.backend_count;
    children->pids = calloc(wanted, sizeof(pid_t));
    if (!children->pids) {
        warn("cannot start the backends");
        return false;
    }

    pid_t parent = getpid();
    for (unsigned backend = 0; backend < wanted; backend++) {
        pid_t pid = fork();
        if (pid < 0) {
            warn("cannot start backend-%u", backend);
            return false;
        }
        if (pid == 0)
            child_main(crew, backend, parent);
        children->pids[children->started++] = pid;
        children->running++;
    }
    return true;
}

static bool ended_well(unsigned backend, int status)
{
    if (WIFSIGNALED(status))
        warnx("backend-%u died of signal %d (%s)", backend, WTERMSIG(status), strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != EXIT_SUCCESS)
        warnx("backend-%u exited with status %d", backend, WEXITSTATUS(status));
    return status == 0;
}

/* Returns false at the first backend that failed. */
static bool reap_ended(Children *children)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        for (unsigned backend = 0; backend < children->started; backend++) {
            if (children->pids[backend] != pid)
                continue;
            children->pids[backend] = 0;
            children->running--;
            if (!ended_well(backend, status))
                return false;
        }
    }
    return true;
}

static bool supervise(const Crew *crew, Children *children, const sigset_t *child_signal)
{
    while (reap_ended(children)) {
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
