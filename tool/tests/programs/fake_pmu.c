/*
 * Preloaded into hitmap, this stands in for a PMU. FAKE_PMU names a folder:
 *
 *     root/      files that take the place of those under /sys, and of any in /proc that it has
 *     samples    records, which are put in the first ring with the ids of real events
 *     opened     gets a line for each PMU event that is opened: pid, CPU, group, descriptor, attributes in
 * hex
 *
 * FAKE_PMU_PRECISION is the highest that it grants, and FAKE_PMU_ERRNO makes it refuse everything.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

enum {
    MOST_RINGS = 1024,
    ID_OFFSET = 40, /* in a sample: after the header, IP, TID, TIME and ADDR */
};

/* The kernel's ring cannot be written, so hitmap gets a copy. */
static struct {
    struct perf_event_mmap_page *real, *copy;
} rings[MOST_RINGS];
static size_t ring_count;
static uint64_t event_id;
static bool samples_given;

static const char *in_folder(char *path, const char *part, const char *name)
{
    snprintf(path, PATH_MAX, "%s/%s%s", getenv("FAKE_PMU"), part, name);
    return path;
}

/* GLib reads files through this. */
int open64(const char *path, int flags, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    char fake[PATH_MAX];
    in_folder(fake, "root", path);
    bool replaced =
        strncmp(path, "/sys/", 5) == 0 || (strncmp(path, "/proc/", 6) == 0 && access(fake, F_OK) == 0);
    return openat(AT_FDCWD, replaced ? fake : path, flags, mode);
}

static long setting(const char *name, long otherwise)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : otherwise;
}

static void log_event(const struct perf_event_attr *attributes, int pid, int cpu, int group, int fd)
{
    char path[PATH_MAX];
    FILE *log = fopen(in_folder(path, "opened", ""), "ae");
    fprintf(log, "%d %d %d %d ", pid, cpu, group, fd);
    for (size_t i = 0; i < sizeof *attributes; i++)
        fprintf(log, "%02x", ((const uint8_t *)attributes)[i]);
    fputc('\n', log);
    fclose(log);
}

/* A trial on hitmap itself needs no kernel. An event on a program becomes one that never fires. */
static int open_pmu_event(const struct perf_event_attr *attributes, int pid, int cpu, int group, long flags)
{
    errno =
        attributes->precise_ip > setting("FAKE_PMU_PRECISION", 3) ? EOPNOTSUPP : setting("FAKE_PMU_ERRNO", 0);
    if (errno)
        return -1;
    struct perf_event_attr idle = *attributes;
    idle.type = PERF_TYPE_SOFTWARE;
    idle.config = PERF_COUNT_SW_DUMMY;
    idle.precise_ip = idle.freq = idle.sample_period = 0;
    idle.exclude_kernel = 1;
    int fd =
        pid ? NEXT(syscall)(SYS_perf_event_open, &idle, pid, cpu, group, flags) : open("/dev/null", O_RDONLY);
    if (fd >= 0 && pid)
        ioctl(fd, PERF_EVENT_IOC_ID, &event_id);
    if (fd >= 0)
        log_event(attributes, pid, cpu, group, fd);
    return fd;
}

long syscall(long number, ...) // NOLINT(readability-inconsistent-declaration-parameter-name)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);
    const struct perf_event_attr *attributes = (const void *)words[0];
    if (number == SYS_perf_event_open && attributes->type != PERF_TYPE_SOFTWARE &&
        attributes->type != PERF_TYPE_BREAKPOINT)
        return open_pmu_event(attributes, words[1], words[2], words[3], words[4]);
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
    struct perf_event_mmap_page *real = NEXT(mmap64)(address, size, protection, flags, fd, offset);
    uint64_t id;
    if (real == MAP_FAILED || fd < 0 || ring_count == MOST_RINGS || ioctl(fd, PERF_EVENT_IOC_ID, &id) < 0)
        return real;
    struct perf_event_mmap_page *copy =
        NEXT(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *copy = *real;
    /* Near the end, so that some record wraps around. */
    copy->data_head = copy->data_tail = copy->data_size - 104;
    rings[ring_count].real = real;
    rings[ring_count++].copy = copy;
    return copy;
}

static char *byte_of(struct perf_event_mmap_page *ring, uint64_t position)
{
    return (char *)ring + ring->data_offset + position % ring->data_size;
}

static void give_samples(struct perf_event_mmap_page *ring)
{
    char path[PATH_MAX];
    FILE *samples = fopen(in_folder(path, "samples", ""), "re");
    if (!samples)
        return;
    union {
        struct perf_event_header header;
        char bytes[UINT16_MAX];
    } record;
    while (
        fread(&record, sizeof record.header, 1, samples) &&
        fread(record.bytes + sizeof record.header, record.header.size - sizeof record.header, 1, samples)) {
        if (record.header.type == PERF_RECORD_SAMPLE)
            memcpy(record.bytes + ID_OFFSET, &event_id, sizeof event_id);
        for (size_t i = 0; i < record.header.size; i++)
            *byte_of(ring, ring->data_head++) = record.bytes[i];
    }
    fclose(samples);
    samples_given = true;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout, const sigset_t *mask)
{
    int ready = NEXT(ppoll)(fds, count, timeout, mask);
    for (size_t i = 0; i < ring_count; i++) {
        struct perf_event_mmap_page *real = rings[i].real, *copy = rings[i].copy;
        uint64_t head = __atomic_load_n(&real->data_head, __ATOMIC_ACQUIRE);
        for (uint64_t at = real->data_tail; at < head; at++)
            *byte_of(copy, copy->data_head++) = *byte_of(real, at);
        __atomic_store_n(&real->data_tail, head, __ATOMIC_RELEASE);
    }
    if (ring_count && !samples_given)
        give_samples(rings[0].copy);
    return ready;
}
