#include "record/guardian.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "os/clock.h"
#include "schedule/window_plan.h"

#define ROUND (100 * HM_MILLISECOND)
#define GRACE (20 * HM_MILLISECOND)

enum {
    STACK_SIZE = 256 << 10,
    NAP_MICROSECONDS = 100,
    MOST_NAPS = 10000,
};

/* What the two processes share. */
typedef struct {
    pid_t recorder;
    _Atomic bool is_busy;   /* starting, or using the events */
    _Atomic uint32_t count; /* 0 between windows */
    uint64_t deadline;
    int events[HM_MAX_WINDOW_THREADS];
} Charge;

static Charge *charge;
static pid_t guardian;

static void end_overdue_window(void)
{
    charge->is_busy = true;
    uint32_t count = charge->count;
    for (uint32_t i = 0; i < count && hm_now() > charge->deadline + GRACE; i++)
        ioctl(charge->events[i], PERF_EVENT_IOC_DISABLE, 0);
    charge->is_busy = false;
}

static int guard(G_GNUC_UNUSED void *unused)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "hitmap-guardian");
    setsid();

    /* Its clock ticks with SIGCONT, which also wakes it if it was stopped together with the recorder. */
    timer_t clock;
    struct sigevent tick = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    if (getppid() != charge->recorder || timer_create(CLOCK_MONOTONIC, &tick, &clock) < 0)
        _exit(1);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCONT);
    for (;;) {
        timer_settime(clock, 0, &(struct itimerspec){{0, ROUND}, {0, ROUND}}, NULL);
        end_overdue_window();
        sigwaitinfo(&signals, NULL);
    }
}

/*
 * Waits until the guardian is not busy, and returns whether it is so. The wait is bounded, since the guardian
 * may have been killed.
 */
static bool await_guardian(void)
{
    for (int naps = 0; charge->is_busy && naps < MOST_NAPS; naps++)
        g_usleep(NAP_MICROSECONDS);
    return !charge->is_busy;
}

bool hm_guardian_start(GError **error)
{
    Charge *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return hm_fail_errno(error, "cannot start the guardian process");
    charge = shared;
    charge->recorder = getpid();
    charge->is_busy = true;
    g_autofree char *stack = g_malloc(STACK_SIZE);
    guardian = clone(guard, stack + STACK_SIZE, CLONE_FILES, NULL);
    bool started = guardian < 0 ? hm_fail_errno(error, "cannot start the guardian process")
                                : await_guardian() ||
                                      hm_fail(error, HM_ERROR_SYSTEM, "the guardian process does not answer");
    if (!started)
        hm_guardian_stop();
    return started;
}

void hm_guardian_stop(void)
{
    if (guardian > 0) {
        kill(guardian, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(guardian, NULL, __WALL));
    }
    if (charge)
        munmap(charge, sizeof *charge);
    guardian = 0;
    charge = NULL;
}

void hm_guardian_entrust(const int *events, uint32_t count, uint64_t deadline)
{
    if (!charge)
        return;
    for (uint32_t i = 0; i < count; i++)
        charge->events[i] = events[i];
    charge->deadline = deadline;
    charge->count = count;
}

void hm_guardian_take_back(void)
{
    if (!charge)
        return;
    charge->count = 0;
    if (!await_guardian())
        hm_guardian_stop();
}
