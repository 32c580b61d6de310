#include "capture/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/map.h"

enum {
    /* Two seconds of samples. With the windows' rings it fits the 516 KiB per CPU that any user may lock. */
    RING_SIZE = 256 << 10,
    SMALLEST_RING_SIZE = 8 << 10,
    SPARE_DESCRIPTORS = 256, /* for binaries and windows */
};

typedef struct {
    int cpu;
    int fd; /* an idle event on this process, so that the ring outlives every followed thread */
    HmRing ring;
} CpuRing;

struct HmSampler {
    uint64_t period, register_mask;
    GArray *rings;                        /* CpuRing */
    GArray *news, *clocks[HM_CLOCK_NONE]; /* descriptors */
    HmClock running;
    bool has_fast_clock;
    HmMap *fast_ids;         /* a set of event ids */
    size_t finished;         /* news events whose threads, with their descendants, are gone */
    GHashTable *counted_ids; /* tid to the event id, for each CPU and clock, whose samples count */
    int cpu_count;
    size_t descriptor_limit;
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

static size_t raise_descriptor_limit(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {limit.rlim_max, limit.rlim_max};
    return setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

HmSampler *hm_sampler_new(uint64_t period, uint64_t register_mask, GError **error)
{
    HmSampler *sampler = g_new(HmSampler, 1);
    *sampler = (HmSampler){.period = period,
                           .register_mask = register_mask,
                           .rings = new_array(sizeof(CpuRing), close_ring),
                           .news = new_array(sizeof(int), close_fd),
                           .clocks = {new_array(sizeof(int), close_fd), new_array(sizeof(int), close_fd)},
                           .running = HM_CLOCK_STEADY,
                           .has_fast_clock = true,
                           .fast_ids = hm_map_new(1, NULL),
                           .counted_ids = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF),
                           .descriptor_limit = raise_descriptor_limit()};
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
    g_array_unref(sampler->clocks[HM_CLOCK_STEADY]);
    g_array_unref(sampler->clocks[HM_CLOCK_FAST]);
    hm_map_free(sampler->fast_ids);
    g_array_unref(sampler->news);
    g_array_unref(sampler->rings);
    g_hash_table_unref(sampler->counted_ids);
    g_free(sampler);
}

static int open_on_each_cpu(HmSampler *sampler, struct perf_event_attr *attributes, uint32_t tid, GArray *fds)
{
    attributes->inherit = 1;
    for (size_t i = 0; i < sampler->rings->len; i++) {
        const CpuRing *ring = &g_array_index(sampler->rings, CpuRing, i);
        int fd = hm_perf_open(attributes, tid, ring->cpu, -1, 0);
        if (fd < 0)
            return errno;
        g_array_append_val(fds, fd);
        uint64_t id;
        if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
            return errno;
        if (fds == sampler->clocks[HM_CLOCK_FAST])
            hm_map_get(sampler->fast_ids, (HmKey){0, id});
    }
    return 0;
}

int hm_sampler_follow(HmSampler *sampler, uint32_t tid, bool from_exec)
{
    size_t each = sampler->news->len + sampler->rings->len;
    if (sampler->has_fast_clock && 3 * each + SPARE_DESCRIPTORS > sampler->descriptor_limit) {
        sampler->has_fast_clock = false;
        g_array_set_size(sampler->clocks[HM_CLOCK_FAST], 0);
    }

    /* The news has events of its own, since a stopped clock would bring none. */
    struct perf_event_attr news = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
    news.task = news.comm = news.comm_exec = news.mmap = news.mmap2 = news.mmap_data = 1;
    struct perf_event_attr steady =
        hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, sampler->register_mask);
    struct perf_event_attr fast = steady;
    steady.sample_period = sampler->period;
    fast.sample_period = sampler->period / HM_FAST_CLOCK_FACTOR;
    news.disabled = news.enable_on_exec = steady.disabled = steady.enable_on_exec = from_exec;

    int cause = open_on_each_cpu(sampler, &news, tid, sampler->news);
    if (!cause)
        cause = open_on_each_cpu(sampler, &steady, tid, sampler->clocks[HM_CLOCK_STEADY]);
    if (!cause && sampler->has_fast_clock)
        cause = open_on_each_cpu(sampler, &fast, tid, sampler->clocks[HM_CLOCK_FAST]);
    return cause;
}

static void control_clock(const HmSampler *sampler, HmClock clock, unsigned long request)
{
    for (size_t i = 0; clock != HM_CLOCK_NONE && i < sampler->clocks[clock]->len; i++)
        ioctl(g_array_index(sampler->clocks[clock], int, i), request, 0);
}

void hm_sampler_run_clock(HmSampler *sampler, HmClock clock)
{
    if (clock == HM_CLOCK_FAST && !sampler->has_fast_clock)
        clock = HM_CLOCK_STEADY;
    if (clock == sampler->running)
        return;
    control_clock(sampler, sampler->running, PERF_EVENT_IOC_DISABLE);
    control_clock(sampler, clock, PERF_EVENT_IOC_ENABLE);
    sampler->running = clock;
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

static bool is_duplicate(HmSampler *sampler, const HmRecord *sample, HmClock clock)
{
    if (sampler->news->len <= sampler->rings->len || sample->cpu >= (uint32_t)sampler->cpu_count)
        return false;
    uint64_t *ids = g_hash_table_lookup(sampler->counted_ids, GUINT_TO_POINTER(sample->tid));
    if (!ids) {
        ids = g_new0(uint64_t, sampler->cpu_count * HM_CLOCK_NONE);
        g_hash_table_insert(sampler->counted_ids, GUINT_TO_POINTER(sample->tid), ids);
    }
    uint64_t *counted = &ids[sample->cpu * HM_CLOCK_NONE + clock];
    *counted = *counted ?: sample->event_id;
    return *counted != sample->event_id;
}

uint64_t hm_sampler_period_of(HmSampler *sampler, const HmRecord *sample)
{
    HmClock clock =
        hm_map_find(sampler->fast_ids, (HmKey){0, sample->event_id}) ? HM_CLOCK_FAST : HM_CLOCK_STEADY;
    if (is_duplicate(sampler, sample, clock))
        return 0;
    return clock == HM_CLOCK_FAST ? sampler->period / HM_FAST_CLOCK_FACTOR : sampler->period;
}

void hm_sampler_forget_thread(HmSampler *sampler, uint32_t tid)
{
    g_hash_table_remove(sampler->counted_ids, GUINT_TO_POINTER(tid));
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
