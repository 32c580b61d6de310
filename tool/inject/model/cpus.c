/* The program is told of the modelled machine's CPUs. Thread pools and malloc's arenas are sized by them. */
#include <errno.h>
#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "inject/model/calls.h"
#include "inject/model/next.h"

enum {
    WORD_BITS = 64
};

HM_DEFINE_NEXT(sysconf)
HM_DEFINE_NEXT(sched_getcpu)

static cpu_set_t real_cpus;
static bool is_kept;

void hm_keep_to_one_cpu(void)
{
    unsigned cpu = 0;
    if (is_kept || HM_SYSCALL(sched_getaffinity, 0, sizeof real_cpus, &real_cpus) < 0)
        return;
    HM_SYSCALL(getcpu, &cpu);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    is_kept = HM_SYSCALL(sched_setaffinity, 0, sizeof one, &one) == 0;
}

void hm_restore_cpus(void)
{
    if (is_kept)
        HM_SYSCALL(sched_setaffinity, 0, sizeof real_cpus, &real_cpus);
}

/* Pinning succeeds and does nothing: every thread has a core of its own already. */
long hm_call_affinity(__attribute__((unused)) HmSlot *self, const HmCall *call)
{
    uint64_t *words = (uint64_t *)call->arguments[2];
    uint32_t cpus = hm_runtime.arena->cpus, count = (cpus + WORD_BITS - 1) / WORD_BITS;
    if (!words)
        return -EFAULT;
    if (call->number == SYS_sched_setaffinity)
        return 0;
    if ((unsigned)call->arguments[1] < count * sizeof *words)
        return -EINVAL;
    for (uint32_t i = 0; i < count; i++, cpus -= WORD_BITS)
        words[i] = cpus >= WORD_BITS ? UINT64_MAX : (1ULL << cpus) - 1;
    return count * sizeof *words;
}

static long read_setting(int name)
{
    bool counts_cpus = name == _SC_NPROCESSORS_ONLN || name == _SC_NPROCESSORS_CONF;
    return hm_self && counts_cpus ? hm_runtime.arena->cpus : next_sysconf()(name);
}

HM_EXPORT long sysconf(int name)
{
    return read_setting(name);
}

HM_EXPORT int get_nprocs(void)
{
    return read_setting(_SC_NPROCESSORS_ONLN);
}

HM_EXPORT int get_nprocs_conf(void)
{
    return read_setting(_SC_NPROCESSORS_CONF);
}

HM_EXPORT int sched_getcpu(void)
{
    return hm_self ? (int)(hm_self->number % hm_runtime.arena->cpus) : next_sched_getcpu()();
}
