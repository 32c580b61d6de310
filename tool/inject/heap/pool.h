/*
 * The memory through which the preloaded library tells the recorder of allocations. Each thread takes a
 * chunk, fills it with stamped records, seals it and takes another. The recorder reads them and gives them
 * back. Nobody holds a lock, so a fork, a signal or a kill at any instant leaves nothing to wait for.
 */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define HM_POOL_VARIABLE "HITMAP_HEAP_POOL" /* holds its path */
#define HM_POOL_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW)
#define HM_PID_NAMESPACE "/proc/self/ns/pid"

enum {
    HM_POOL_VERSION = 1,
    HM_POOL_CHUNKS = 16384,
    HM_CHUNK_WORDS = 1020,
    HM_HEAP_STACK_DEPTH = 12,
};

/* A record is a stamp, a word with the kind in its top byte and a value below, and the words listed here. */
typedef enum {
    HM_LOG_ALLOCATE = 1, /* the address; size, stack key */
    HM_LOG_FREE,         /* the address */
    HM_LOG_KEEP,         /* the address, of a block that a failed realloc did not free after all */
    HM_LOG_STACK,        /* the depth; key, which argument held the size, return addresses */
    HM_LOG_THREAD,       /* the tid; start and size of its stack, and of its thread-local block */
} HmLogKind;

#define HM_LOG_KIND_SHIFT 56
#define HM_LOG_VALUE_MASK ((UINT64_C(1) << HM_LOG_KIND_SHIFT) - 1)

typedef struct {
    _Atomic uint32_t used; /* words. The rest of the header is set once this is above 0. */
    _Atomic bool sealed;
    uint32_t pid;
    uint64_t taken; /* a stamp */
    _Alignas(32) uint64_t words[HM_CHUNK_WORDS];
} HmChunk;

typedef enum {
    HM_POOL_OPEN,
    HM_POOL_CLOSED,     /* by the recorder */
    HM_POOL_OVERFLOWED, /* a thread tired of waiting for a chunk */
    HM_POOL_CROWDED,    /* a process had too many threads */
} HmPoolState;

typedef struct {
    uint32_t version;
    bool counts_cycles;     /* stamps are the time stamp counter, not CLOCK_MONOTONIC */
    uint64_t pid_namespace; /* its inode. Pids from any other would mean nothing to the recorder. */
    _Atomic uint32_t state; /* HmPoolState */
    _Alignas(64) _Atomic uint32_t given_back;                 /* chunks, ever */
    _Alignas(64) _Atomic uint64_t taken[HM_POOL_CHUNKS / 64]; /* a bit for each chunk */
    _Alignas(4096) HmChunk chunks[HM_POOL_CHUNKS];
} HmPool;

static inline uint64_t hm_pool_stamp(bool counts_cycles)
{
#ifdef __x86_64__
    if (counts_cycles)
        return __builtin_ia32_rdtsc();
#else
    (void)counts_cycles;
#endif
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}
