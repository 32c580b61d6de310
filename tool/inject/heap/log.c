#include "inject/heap/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    WRITER_BITS = 14,
    WRITERS = 1 << WRITER_BITS,
    MOST_PROBES = 256,
    KNOWN_STACKS = 1 << 14,
    NAP_NANOSECONDS = 1000000,
    MOST_NAPS = 2000,
};

typedef struct {
    HmChunk *chunk;
    uint32_t used;
    volatile bool busy; /* a signal handler that allocates must not write into the middle of a record */
    HmRecentStacks recent;
} Writer;

/*
 * Writers are found by thread pointer. A thread-local variable would lengthen the table that glibc allocates
 * for each thread, and so move the program's later blocks. A thread that gets a dead one's pointer carries on
 * with its writer. The kernel zeroes all this in a child, however that was forked.
 */
typedef struct {
    _Atomic uintptr_t owners[WRITERS];
    _Atomic uint64_t known_stacks[KNOWN_STACKS]; /* keys that the recorder has been told of */
    _Atomic int32_t pid;                         /* 0 until it is known; negative in another namespace */
    Writer writers[WRITERS];
} Process;

static HmPool *_Atomic pool;
static Process *process;
static bool counts_cycles;
static atomic_bool tried;

/* The model's runtime defines it, to put each record in its place among the accesses. */
extern void __hitmap_model_heap(uint64_t stamp) __attribute__((weak, visibility("default")));

static HmPool *map_pool(const char *path)
{
    /* Once the recorder is gone, the path may be another process's descriptor. */
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size != sizeof(HmPool))
        return NULL;
    int fd = (int)syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_CLOEXEC);
    HmPool *mapped = fd >= 0 && fcntl(fd, F_GET_SEALS) == HM_POOL_SEALS
                         ? mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                         : MAP_FAILED;
    syscall(SYS_close, fd);
    return mapped == MAP_FAILED ? NULL : mapped;
}

static __attribute__((noinline)) void join(void)
{
    /* The dynamic linker may allocate before there is an environment. */
    if (!environ || atomic_exchange(&tried, true))
        return;
    int saved = errno;
    const char *path = getenv(HM_POOL_VARIABLE);
    HmPool *mapped = path ? map_pool(path) : NULL;
    if (mapped && mapped->version == HM_POOL_VERSION) {
        process = mmap(NULL, sizeof *process, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        if (process != MAP_FAILED && madvise(process, sizeof *process, MADV_WIPEONFORK) == 0) {
            madvise(process, sizeof *process, MADV_NOHUGEPAGE);
            madvise(process, sizeof *process, MADV_DONTDUMP);
            madvise(mapped, sizeof *mapped, MADV_DONTDUMP);
            counts_cycles = mapped->counts_cycles;
            pool = mapped;
        }
    }
    errno = saved;
}

static void give_up(HmPoolState why)
{
    atomic_compare_exchange_strong(&pool->state, &(uint32_t){HM_POOL_OPEN}, why);
}

static __attribute__((noinline)) Writer *find_writer(uintptr_t self, size_t first)
{
    for (size_t i = 0; i < MOST_PROBES; i++) {
        size_t at = (first + i) % WRITERS;
        uintptr_t owner = process->owners[at];
        if (owner == self || (!owner && atomic_compare_exchange_strong(&process->owners[at], &owner, self)))
            return &process->writers[at];
    }
    give_up(HM_POOL_CROWDED);
    return NULL;
}

/* NULL when there is nothing to do. Otherwise end() must follow. */
static inline Writer *begin(void)
{
    if (!pool && !tried)
        join();
    if (!pool || pool->state != HM_POOL_OPEN)
        return NULL;
    uintptr_t self = (uintptr_t)__builtin_thread_pointer();
    size_t at = self * HM_GOLDEN_RATIO >> (64 - WRITER_BITS);
    Writer *writer = process->owners[at] == self ? &process->writers[at] : find_writer(self, at);
    if (!writer || writer->busy)
        return NULL;
    writer->busy = true;
    atomic_signal_fence(memory_order_seq_cst);
    return writer;
}

static inline void end(Writer *writer)
{
    atomic_signal_fence(memory_order_seq_cst);
    writer->busy = false;
}

/* The lowest, so that few pages are ever touched. */
static HmChunk *take_free_chunk(void)
{
    for (size_t i = 0; i < HM_POOL_CHUNKS / 64; i++)
        for (uint64_t bits = pool->taken[i]; ~bits;) {
            int bit = __builtin_ctzll(~bits);
            if (atomic_compare_exchange_weak(&pool->taken[i], &bits, bits | UINT64_C(1) << bit))
                return &pool->chunks[64 * i + bit];
        }
    return NULL;
}

static __attribute__((noinline)) bool change_chunk(Writer *writer)
{
    if (process->pid < 0)
        return false;
    int saved = errno;
    struct stat status;
    if (!process->pid)
        process->pid =
            stat(HM_PID_NAMESPACE, &status) == 0 && status.st_ino == pool->pid_namespace ? getpid() : -1;
    if (writer->chunk)
        writer->chunk->sealed = true;
    writer->chunk = NULL;
    uint32_t given_back = pool->given_back;
    /* A lost free would leave a wrong name, so either the recorder catches up or the log ends. */
    for (int naps = 0;
         process->pid > 0 && pool->state == HM_POOL_OPEN && !(writer->chunk = take_free_chunk()); naps++) {
        if (pool->given_back != given_back) {
            given_back = pool->given_back;
            naps = 0;
        }
        if (naps == MOST_NAPS)
            give_up(HM_POOL_OVERFLOWED);
        /* libc's own would be a cancellation point, which malloc is not. */
        syscall(SYS_nanosleep, &(struct timespec){0, NAP_NANOSECONDS}, NULL);
    }
    if (writer->chunk) {
        writer->used = 0;
        writer->chunk->pid = process->pid;
        writer->chunk->taken = hm_pool_stamp(counts_cycles);
    }
    errno = saved;
    return writer->chunk != NULL;
}

static inline void put(Writer *writer, HmLogKind kind, uint64_t value, const uint64_t *more, size_t count)
{
    if ((!writer->chunk || writer->used + 2 + count > HM_CHUNK_WORDS) && !change_chunk(writer))
        return;
    uint64_t *record = writer->chunk->words + writer->used, stamp = hm_pool_stamp(counts_cycles);
    record[0] = stamp;
    record[1] = (uint64_t)kind << HM_LOG_KIND_SHIFT | (value & HM_LOG_VALUE_MASK);
    for (size_t i = 0; i < count; i++)
        record[2 + i] = more[i];
    writer->used += 2 + count;
    atomic_store_explicit(&writer->chunk->used, writer->used, memory_order_release);
    if (__hitmap_model_heap)
        __hitmap_model_heap(stamp);
}

static __attribute__((noinline)) void put_stack(Writer *writer, const HmCallStack *stack,
                                                unsigned size_argument)
{
    uint64_t words[2 + HM_HEAP_STACK_DEPTH] = {stack->key, size_argument};
    memcpy(words + 2, stack->returns, stack->depth * sizeof words[0]);
    put(writer, HM_LOG_STACK, stack->depth, words, 2 + stack->depth);
    process->known_stacks[stack->key % KNOWN_STACKS] = stack->key;
}

void hm_log_allocation(const void *block, size_t size, unsigned size_argument, const HmCallSite *site)
{
    Writer *writer = block ? begin() : NULL;
    if (!writer)
        return;
    const HmCallStack *stack = hm_callers_of(site, &writer->recent);
    if (process->known_stacks[stack->key % KNOWN_STACKS] != stack->key)
        put_stack(writer, stack, size_argument);
    put(writer, HM_LOG_ALLOCATE, (uintptr_t)block, (uint64_t[]){size, stack->key}, 2);
    end(writer);
}

void hm_log_address(HmLogKind kind, const void *block)
{
    Writer *writer = block ? begin() : NULL;
    if (!writer)
        return;
    put(writer, kind, (uintptr_t)block, NULL, 0);
    end(writer);
}

void hm_log_thread(uintptr_t stack, size_t stack_size, uintptr_t locals, size_t locals_size)
{
    Writer *writer = begin();
    if (!writer)
        return;
    put(writer, HM_LOG_THREAD, syscall(SYS_gettid), (uint64_t[]){stack, stack_size, locals, locals_size}, 4);
    end(writer);
}
