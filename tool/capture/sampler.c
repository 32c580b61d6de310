#include "capture/sampler.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/map.h"

enum {
    /* Half a second of clock samples. With the windows' rings it fits the 516 KiB per CPU that any user may
     * lock. */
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
    HmSampledEvents events;
    HmRecordFormat format;
    GArray *rings;                             /* CpuRing */
    GArray *news, *fds[HM_MAX_SAMPLED_EVENTS]; /* descriptors */
    uint32_t running;                          /* a bit for each event */
    bool has_reserves;
    HmMap *events_by_id;     /* to the event's uint32_t index */
    size_t finished;         /* news events whose threads, with their descendants, are gone */
    GHashTable *counted_ids; /* tid to the id, for each CPU and event, whose samples count */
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

/* A sample that does not say that its address is exact is taken for the least precise event's. */
static HmRecordFormat common_format(const HmSampledEvents *events)
{
    HmRecordFormat format = hm_record_format(&events->items[events->count - 1].attributes);
    for (uint32_t i = 0; i < events->count; i++)
        if (events->items[i].attributes.precise_ip == 1)
            format.precision = 1;
    return format;
}

HmSampler *hm_sampler_new(const HmSampledEvents *events, GError **error)
{
    HmSampler *sampler = g_new(HmSampler, 1);
    *sampler = (HmSampler){.events = *events,
                           .format = common_format(events),
                           .rings = new_array(sizeof(CpuRing), close_ring),
                           .news = new_array(sizeof(int), close_fd),
                           .has_reserves = true,
                           .events_by_id = hm_map_new(sizeof(uint32_t), NULL),
                           .counted_ids = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                           .cpu_count = (int)sysconf(_SC_NPROCESSORS_CONF),
                           .descriptor_limit = raise_descriptor_limit()};
    for (uint32_t i = 0; i < events->count; i++) {
        sampler->fds[i] = new_array(sizeof(int), close_fd);
        sampler->running |= (uint32_t)!events->items[i].in_reserve << i;
    }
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
    for (uint32_t i = 0; i < sampler->events.count; i++)
        g_array_unref(sampler->fds[i]);
    hm_map_free(sampler->events_by_id);
    g_array_unref(sampler->news);
    g_array_unref(sampler->rings);
    g_hash_table_unref(sampler->counted_ids);
    g_free(sampler);
}

/* Returns the descriptor, which `fds` gets too, or -1 with errno set. */
static int open_into(const CpuRing *ring, struct perf_event_attr attributes, uint32_t tid, int group,
                     GArray *fds)
{
    attributes.inherit = 1;
    int fd = hm_perf_open(&attributes, tid, ring->cpu, group, 0);
    if (fd < 0)
        return -1;
    g_array_append_val(fds, fd);
    return ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0 ? -1 : fd;
}

static bool open_on_cpu(HmSampler *sampler, const CpuRing *ring, uint32_t tid, bool from_exec)
{
    /* The news has an event of its own, since a stopped one would bring none. */
    struct perf_event_attr news = hm_perf_attributes(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, 0);
    news.task = news.comm = news.comm_exec = news.mmap = news.mmap2 = news.mmap_data = 1;
    news.disabled = news.enable_on_exec = from_exec;
    int fd = open_into(ring, news, tid, -1, sampler->news);

    for (uint32_t i = 0; fd >= 0 && i < sampler->events.count; i++) {
        const HmSampledEvent *event = &sampler->events.items[i];
        if (!hm_sampler_has_event(sampler, i) ||
            (event->on_some_cpus && !hm_cpu_set_has(&event->cpus, ring->cpu)))
            continue;
        struct perf_event_attr attributes = event->attributes;
        /* A group starts with its leader. */
        bool waits = !(sampler->running >> i & 1);
        attributes.enable_on_exec = from_exec && !waits && !event->joins_previous;
        attributes.disabled = attributes.enable_on_exec || waits;
        fd = open_into(ring, attributes, tid, event->joins_previous ? fd : -1, sampler->fds[i]);
        uint64_t id;
        if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
            return false;
        *(uint32_t *)hm_map_get(sampler->events_by_id, (HmKey){0, id}) = i;
    }
    return fd >= 0;
}

uint32_t hm_sampler_hold(HmSampler *sampler)
{
    uint32_t events = sampler->running;
    sampler->running = 0;
    return events;
}

int hm_sampler_follow(HmSampler *sampler, uint32_t tid, bool from_exec)
{
    size_t each = sampler->news->len + sampler->rings->len;
    if (sampler->has_reserves &&
        (1 + sampler->events.count) * each + SPARE_DESCRIPTORS > sampler->descriptor_limit) {
        sampler->has_reserves = false;
        for (uint32_t i = 0; i < sampler->events.count; i++)
            if (sampler->events.items[i].in_reserve)
                g_array_set_size(sampler->fds[i], 0);
    }
    for (size_t i = 0; i < sampler->rings->len; i++)
        if (!open_on_cpu(sampler, &g_array_index(sampler->rings, CpuRing, i), tid, from_exec))
            return errno;
    return 0;
}

bool hm_sampler_has_event(const HmSampler *sampler, uint32_t event)
{
    return sampler->has_reserves || !sampler->events.items[event].in_reserve;
}

static void control(const HmSampler *sampler, uint32_t events, unsigned long request)
{
    for (uint32_t event = 0; event < sampler->events.count; event++)
        for (size_t i = 0; events >> event & 1 && i < sampler->fds[event]->len; i++)
            ioctl(g_array_index(sampler->fds[event], int, i), request, 0);
}

void hm_sampler_run(HmSampler *sampler, uint32_t events)
{
    control(sampler, sampler->running & ~events, PERF_EVENT_IOC_DISABLE);
    control(sampler, events & ~sampler->running, PERF_EVENT_IOC_ENABLE);
    sampler->running = events;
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

static bool is_duplicate(HmSampler *sampler, const HmRecord *sample, uint32_t event)
{
    if (sampler->news->len <= sampler->rings->len || sample->cpu >= (uint32_t)sampler->cpu_count)
        return false;
    uint64_t *ids = g_hash_table_lookup(sampler->counted_ids, GUINT_TO_POINTER(sample->tid));
    if (!ids) {
        ids = g_new0(uint64_t, sampler->cpu_count * sampler->events.count);
        g_hash_table_insert(sampler->counted_ids, GUINT_TO_POINTER(sample->tid), ids);
    }
    uint64_t *counted = &ids[sample->cpu * sampler->events.count + event];
    *counted = *counted ?: sample->event_id;
    return *counted != sample->event_id;
}

int hm_sampler_event_of(HmSampler *sampler, const HmRecord *sample)
{
    const uint32_t *event = hm_map_find(sampler->events_by_id, (HmKey){0, sample->event_id});
    return event && !is_duplicate(sampler, sample, *event) ? (int)*event : -1;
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

void hm_sampler_drain(HmSampler *sampler, HmRecordQueue *records)
{
    for (size_t i = 0; i < sampler->rings->len; i++)
        hm_ring_drain(&g_array_index(sampler->rings, CpuRing, i).ring, &sampler->format, records);
}
