#include "capture/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"

enum {
    /* Two seconds of samples. With the windows' rings it fits the 516 KiB per CPU that any user may lock. */
    RING_SIZE = 256 << 10,
    SMALLEST_RING_SIZE = 8 << 10,
};

typedef struct {
    int cpu;
    int fd; /* an idle event on this process, so that the ring outlives every followed thread */
    HmRing ring;
} CpuRing;

struct HmSampler {
    uint64_t period, register_mask;
    GArray *rings;         /* CpuRing */
    GArray *clocks, *news; /* descriptors */
    size_t finished;       /* news events whose threads, with their descendants, are gone */
    GHashTable *clock_ids; /* tid to the event id, for each CPU, whose samples count */
    int cpu_count;
};

static void close_fd(void *fd)
{
    close(*(int *)fd);
}

static void close_ring(void *data)
{
    CpuRing *ring = data;
    hm_ring_unmap(&ring->ring);
    close(ring->fd);
}

static GArray *new_array(size_t element_size, GDestroyNotify clear)
{
    GArray *array = g_array_new(FALSE, FALSE, element_size);
    g_array_set_clear_func(array, clear);
    return array;
}

/* Returns 0 or an errno. */
static int open_rings(HmSampler *sampler, size_t size)
{
    g_array_set_size(sampler->rings, 0);
    for (int cpu = 0; cpu < sampler->cpu_count; cpu++) {
        struct perf_event_attr owner = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
        owner.watermark = 1;
        owner.wakeup_watermark = size / 4;
        CpuRing ring = {.cpu = cpu, .fd = hm_perf_open(&owner, 0, cpu, -1, 0)};
        if (ring.fd < 0 && (errno == ENODEV || errno == EINVAL) && cpu > 0)
            continue; /* offline */
        if (ring.fd < 0)
            return errno;
        int cause = hm_ring_map(&ring.ring, ring.fd, size) ? 0 : errno;
        g_array_append_val(sampler->rings, ring);
        if (cause)
            return cause;
    }
    return 0;
}

HmSampler *hm_sampler_new(uint64_t period, uint64_t register_mask, GError **error)
{
    HmSampler *sampler = g_new(HmSampler, 1);
    *sampler = (HmSampler){.period = period,
                           .register_mask = register_mask,
                           .rings = new_array(sizeof(CpuRing), close_ring),
                           .clocks = new_array(sizeof(int), close_fd),
                           .news = new_array(sizeof(int), close_fd),
                           .clock_ids = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF)};
    int cause = EPERM;
    for (size_t size = RING_SIZE; cause == EPERM && size >= SMALLEST_RING_SIZE; size /= 2)
        cause = open_rings(sampler, size);
    if (!cause)
        return sampler;

    hm_sampler_free(sampler);
    hm_fail(error, HM_ERROR_SYSTEM, "cannot set up the sample buffers: %s",
            cause == EPERM ? "this user may lock no more memory. Raise ulimit -l, or end another profiler."
                           : g_strerror(cause));
    return NULL;
}

void hm_sampler_free(HmSampler *sampler)
{
    if (!sampler)
        return;
    g_array_unref(sampler->clocks);
    g_array_unref(sampler->news);
    g_array_unref(sampler->rings);
    g_hash_table_unref(sampler->clock_ids);
    g_free(sampler);
}

static int open_on_each_cpu(HmSampler *sampler, struct perf_event_attr *attributes, uint32_t tid,
                            bool from_exec, GArray *fds)
{
    attributes->inherit = 1;
    attributes->disabled = attributes->enable_on_exec = from_exec;
    for (size_t i = 0; i < sampler->rings->len; i++) {
        const CpuRing *ring = &g_array_index(sampler->rings, CpuRing, i);
        int fd = hm_perf_open(attributes, tid, ring->cpu, -1, 0);
        if (fd < 0)
            return errno;
        g_array_append_val(fds, fd);
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
            return errno;
    }
    return 0;
}

int hm_sampler_follow(HmSampler *sampler, uint32_t tid, bool from_exec)
{
    /* The news has events of its own, since a stopped clock would bring none. */
    struct perf_event_attr news = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
    news.task = news.comm = news.comm_exec = news.mmap = news.mmap2 = news.mmap_data = 1;
    struct perf_event_attr clock =
        hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, sampler->register_mask);
    clock.sample_period = sampler->period;
    return open_on_each_cpu(sampler, &news, tid, from_exec, sampler->news)
               ?: open_on_each_cpu(sampler, &clock, tid, from_exec, sampler->clocks);
}

void hm_sampler_run_clock(HmSampler *sampler, bool running)
{
    for (size_t i = 0; i < sampler->clocks->len; i++)
        ioctl(g_array_index(sampler->clocks, int, i),
              running ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

bool hm_sampler_has_tasks(HmSampler *sampler)
{
    for (; sampler->finished < sampler->news->len; sampler->finished++) {
        struct pollfd event = {.fd = g_array_index(sampler->news, int, sampler->finished)};
        if (poll(&event, 1, 0) <= 0 || !(event.revents & POLLHUP))
            return true;
    }
    return false;
}

bool hm_sampler_is_duplicate(HmSampler *sampler, const HmRecord *sample)
{
    if (sampler->clocks->len <= sampler->rings->len || sample->cpu >= (uint32_t)sampler->cpu_count)
        return false;
    uint64_t *ids = g_hash_table_lookup(sampler->clock_ids, GUINT_TO_POINTER(sample->tid));
    if (!ids) {
        ids = g_new0(uint64_t, sampler->cpu_count);
        g_hash_table_insert(sampler->clock_ids, GUINT_TO_POINTER(sample->tid), ids);
    }
    if (!ids[sample->cpu])
        ids[sample->cpu] = sample->event_id;
    return ids[sample->cpu] != sample->event_id;
}

void hm_sampler_forget_thread(HmSampler *sampler, uint32_t tid)
{
    g_hash_table_remove(sampler->clock_ids, GUINT_TO_POINTER(tid));
}

void hm_sampler_add_poll_fds(const HmSampler *sampler, GArray *fds)
{
    for (size_t i = 0; i < sampler->rings->len; i++) {
        struct pollfd ring = {.fd = g_array_index(sampler->rings, CpuRing, i).fd, .events = POLLIN};
        g_array_append_val(fds, ring);
    }
}

void hm_sampler_drain(HmSampler *sampler, HmRecords *records)
{
    for (size_t i = 0; i < sampler->rings->len; i++)
        hm_records_take(records, &g_array_index(sampler->rings, CpuRing, i).ring);
}
