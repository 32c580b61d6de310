#include "sources/perf/refusal.h"

#include <errno.h>
#include <unistd.h>

#include "os/procfs.h"
#include "sources/perf/perf.h"

enum {
    HIGHEST_USABLE_PARANOID = 2
};

char *hm_refusal_explain(const HmRefusal *refusal)
{
    const char *cause = g_strerror(refusal->cause);
    bool too_paranoid = refusal->paranoid > HIGHEST_USABLE_PARANOID;
    /* The paranoid level answers EACCES. Container runtimes' filters answer EPERM or ENOSYS. */
    if (refusal->seccomp_filter && (refusal->cause == EPERM || refusal->cause == ENOSYS))
        return g_strdup_printf(
            "a seccomp filter refuses perf_event_open (%s), as containers do by default. Allow that call in "
            "the container's seccomp profile, or start it with --cap-add PERFMON.%s",
            cause, too_paranoid ? " The host also needs: sysctl kernel.perf_event_paranoid=2" : "");
    if (refusal->paranoid == HM_PARANOID_ABSENT)
        return g_strdup_printf(
            "this kernel has no perf_event_open (%s). It needs CONFIG_PERF_EVENTS, and sandboxes "
            "such as gVisor leave it out.",
            cause);
    if (too_paranoid && (refusal->cause == EACCES || refusal->cause == EPERM))
        return g_strdup_printf(
            "kernel.perf_event_paranoid is %d, which refuses perf_event_open. Level 2 lets users "
            "profile only their own programs: sudo sysctl kernel.perf_event_paranoid=2",
            refusal->paranoid);
    if (refusal->cause == EACCES)
        return g_strdup_printf(
            "perf_event_open is refused (%s). That is usually cured by sysctl "
            "kernel.perf_event_paranoid=2, but the level is %d already, so look to a security "
            "policy such as SELinux's.",
            cause, refusal->paranoid);
    return g_strdup_printf("perf_event_open fails: %s", cause);
}

HmRefusal hm_refusal_here(int cause)
{
    return (HmRefusal){cause, (int)hm_proc_setting("perf_event_paranoid", HM_PARANOID_ABSENT),
                       hm_proc_status(getpid(), "Seccomp") > 0};
}

bool hm_check_perf_is_allowed(HmTrial *trial)
{
    struct perf_event_attr clock = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, 0);
    int fd = hm_perf_open(&clock, 0, -1, -1, 0);
    if (fd >= 0) {
        close(fd);
        return true;
    }
    HmRefusal refusal = hm_refusal_here(errno);
    g_autofree char *explanation = hm_refusal_explain(&refusal);
    return hm_trial_fail(trial, NULL, "%s", explanation);
}
