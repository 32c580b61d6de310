#include "sources/watch/gauges.h"

#include "sources/perf/perf.h"

#define LEAST_RUNNING (2 * HM_MILLISECOND)
#define LEAST_USER_PART 0.1
#define FADING 0.85

void hm_gauges_add_sample(HmGauges *gauges, uint32_t tid, uint64_t weight)
{
    for (uint32_t i = 0; i < HM_GAUGED_THREADS; i++)
        gauges->threads[i].sampled += gauges->threads[i].tid == tid ? weight : 0;
}

void hm_gauges_forget_threads(HmGauges *gauges)
{
    for (uint32_t i = 0; i < HM_GAUGED_THREADS; i++)
        gauges->threads[i].tid = 0;
}

void hm_gauges_read(HmGauges *gauges, const GArray *runners, HmWorkload *workload)
{
    uint64_t running = 0, switches = 0, sampled = 0;
    for (uint32_t i = 0; i < HM_GAUGED_THREADS; i++) {
        typeof(gauges->threads[0]) *thread = &gauges->threads[i];
        HmSchedule now;
        if (thread->tid && hm_proc_schedule(thread->pid, thread->tid, &now) &&
            now.running >= thread->schedule.running) {
            running += now.running - thread->schedule.running;
            switches += now.switches - thread->schedule.switches;
            sampled += thread->sampled;
        }
        HmRunner runner = i < runners->len ? g_array_index(runners, HmRunner, i) : (HmRunner){0};
        *thread = (typeof(*thread)){.pid = runner.pid, .tid = runner.tid};
        if (runner.tid && !hm_proc_schedule(thread->pid, thread->tid, &thread->schedule))
            thread->tid = 0;
    }
    if (running < LEAST_RUNNING)
        return;
    gauges->running = gauges->running * FADING + running;
    gauges->sampled = gauges->sampled * FADING + sampled;
    workload->switch_rate = (double)switches / running;
    workload->user_part = CLAMP(gauges->sampled / gauges->running, LEAST_USER_PART, 1);
}
