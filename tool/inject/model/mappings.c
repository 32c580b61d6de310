/* Tells the recorder of each new mapping, and remembers the shared ones, for futexes that lie in them. */
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "events/event.h"
#include "inject/model/calls.h"
#include "inject/model/emit.h"

enum {
    PAGE = 4096,
    MOST_SHARED = 256, /* a futex in one that is pushed out still works, but wakes late */
};

typedef struct {
    uintptr_t start, end;
    uint64_t key; /* of its first byte */
} Shared;

static Shared shared[MOST_SHARED];
static unsigned shared_count;

static uint64_t mix(uint64_t value)
{
    value = (value ^ value >> 31) * HM_GOLDEN_RATIO;
    return value ^ value >> 29;
}

uint64_t hm_memory_key(const HmSlot *self, const void *address)
{
    uintptr_t at = (uintptr_t)address;
    for (unsigned i = shared_count; i-- > 0;)
        if (at >= shared[i].start && at < shared[i].end)
            return (shared[i].key + at - shared[i].start) | 1;
    return (uint64_t)self->process << HM_TRACE_ADDRESS_BITS | at;
}

static void forget_shared(uintptr_t start, uintptr_t end)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < shared_count; i++)
        if (shared[i].start < start || shared[i].end > end)
            shared[kept++] = shared[i];
    shared_count = kept;
}

static uint64_t whole_pages(uint64_t size)
{
    return (size + PAGE - 1) / PAGE * PAGE;
}

static void announce(const HmSlot *self, HmMessage mapping, const char *path)
{
    mapping.kind = HM_MESSAGE_MAP;
    mapping.size = whole_pages(mapping.size);
    forget_shared(mapping.start, mapping.start + mapping.size);
    if (mapping.flags & HM_MAPPING_SHARED) {
        if (shared_count == MOST_SHARED)
            forget_shared(shared[0].start, shared[0].end);
        uint64_t key = mix(mix(mapping.device) ^ mapping.inode) * PAGE + mapping.offset;
        shared[shared_count++] = (Shared){mapping.start, mapping.start + mapping.size, key};
    }
    if (mapping.flags & HM_MAPPING_EXECUTABLE && mapping.inode)
        hm_forget_sites();
    hm_tell(self, mapping, path);
}

static void announce_mmap(const HmSlot *self, const long *given, uintptr_t start)
{
    /* Static, since a thread's stack may be small. */
    static char path[PATH_MAX];
    /* Memory is often mapped without access and opened later, which is not reported. */
    bool writable = given[2] & PROT_WRITE || given[2] == PROT_NONE;
    HmMessage mapping = {.start = start,
                         .size = given[1],
                         .flags = (writable ? HM_MAPPING_WRITABLE : 0) |
                                  (given[2] & PROT_EXEC ? HM_MAPPING_EXECUTABLE : 0) |
                                  (given[3] & MAP_SHARED ? HM_MAPPING_SHARED : 0)};
    struct stat file = {0};
    path[0] = '\0';
    if (!(given[3] & MAP_ANONYMOUS) && HM_SYSCALL(fstat, given[4], &file) == 0)
        hm_descriptor_path(given[4], path, sizeof path);
    if (*path && strcmp(path, "/dev/zero") != 0) {
        mapping.device = file.st_dev;
        mapping.inode = file.st_ino;
        mapping.offset = given[5];
    } else if (mapping.flags & HM_MAPPING_SHARED) {
        mapping.inode = ++hm_runtime.arena->anonymous_count;
    }
    announce(self, mapping, path);
}

static void announce_heap(const HmSlot *self, uintptr_t old_end, uintptr_t end)
{
    static uintptr_t start;
    start = start ?: old_end / PAGE * PAGE;
    if (end > old_end && end > start)
        announce(self, (HmMessage){.start = start, .size = end - start, .flags = HM_MAPPING_WRITABLE},
                 "[heap]");
}

static void announce_segment(const HmSlot *self, int id, uintptr_t start)
{
    struct shmid_ds segment = {0};
    HM_SYSCALL(shmctl, id, IPC_STAT, &segment);
    HmMessage mapping = {.start = start,
                         .size = segment.shm_segsz,
                         .device = UINT32_MAX,
                         .inode = id,
                         .flags = HM_MAPPING_WRITABLE | HM_MAPPING_SHARED};
    announce(self, mapping, "/SYSV");
}

long hm_call_map(HmSlot *self, const HmCall *call)
{
    const long *given = call->arguments;
    long old_end = call->number == SYS_brk ? HM_SYSCALL(brk, 0) : 0;
    long result = hm_syscall(call);
    if (hm_failed(result))
        return result;
    if (call->number == SYS_mmap)
        announce_mmap(self, given, result);
    else if (call->number == SYS_munmap)
        forget_shared(given[0], given[0] + whole_pages(given[1]));
    else if (call->number == SYS_brk)
        announce_heap(self, old_end, result);
    else if (call->number == SYS_shmat)
        announce_segment(self, given[0], result);
    else
        hm_tell(
            self,
            (HmMessage){
                .kind = HM_MESSAGE_REMAP, .start = result, .size = whole_pages(given[2]), .offset = given[0]},
            NULL);
    return result;
}
