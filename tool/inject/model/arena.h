/*
 * The memory that the recorder and all modelled processes share: the scheduler's state, and a ring of trace
 * words. One thread runs at a time, so only what is marked atomic is touched by two at once.
 */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "events/trace_words.h"

#define HM_ARENA_VARIABLE "HITMAP_MODEL_ARENA" /* holds its path */
#define HM_ARENA_NAME "hitmap-model"
#define HM_RUNTIME_NAME "libhitmap-model.so"
#define HM_ARENA_SEALS (F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW)
#define HM_NEVER UINT64_MAX

enum {
    HM_ARENA_VERSION = 1,
    HM_SLOTS = HM_MODEL_THREADS + 1,
    HM_QUEUE_SIZE = 2048, /* a power of two above HM_SLOTS */
    HM_RING_WORDS = 1 << 18,
    HM_NOBODY = -1,
};

typedef enum {
    HM_SLOT_FREE,
    HM_SLOT_CLAIMED,
    HM_SLOT_RUNNABLE,
    HM_SLOT_WAITING,  /* in the model's time */
    HM_SLOT_OUTSIDE,  /* in the kernel, while the others go on */
    HM_SLOT_ARRIVING, /* back from there, or a new program */
} HmSlotState;

typedef enum {
    HM_WAIT_FUTEX,
    HM_WAIT_SPINLOCK,
    HM_WAIT_MUTEX,
    HM_WAIT_RWLOCK,
    HM_WAIT_CONDITION,
    HM_WAIT_BARRIER,
    HM_WAIT_SEMAPHORE,
    HM_WAIT_THREAD,
    /* A system call by another thread may end these. */
    HM_WAIT_CHILD,
    HM_WAIT_WORLD,
    /* Only time or a signal ends this. */
    HM_WAIT_SLEEP,
} HmWaitKind;

typedef struct {
    uint64_t ticket;   /* waits are numbered from 1 as they begin; 0 for none */
    uint64_t deadline; /* by the model's clock */
    uint64_t object;   /* the address of the lock or futex */
    uint64_t code;     /* the caller; 0 when it is not instrumented */
    uint32_t kind;     /* HmWaitKind */
    uint32_t bitset;
    int32_t holder; /* the kernel's id of the thread that has the mutex, or is being joined; else 0 */
    bool woken;
} HmWait;

typedef struct {
    _Alignas(64) void *stack_pointer; /* where it stopped; NULL if only its own kernel thread can resume it */
    uintptr_t thread_pointer;
    uint32_t number; /* in order of creation */
    uint16_t process;
    bool queued;
    bool in_runtime;
    bool looks_at_home;     /* it was sent a signal that it blocks, which a signalfd shows only there */
    _Atomic bool signalled; /* a signal may be pending for it */
    _Atomic uint32_t state; /* HmSlotState */
    _Atomic uint32_t bell;  /* a futex: 1 gives its kernel thread the run token */
    _Atomic uint32_t call;  /* HmCallState */
    _Atomic int32_t tid;
    uint64_t signal_mask; /* as the program has set it */
    HmWait wait;
} HmSlot;

typedef struct {
    _Atomic int32_t pid; /* 0 when the entry is free */
    int32_t parent;      /* its pid */
    bool frozen;         /* in an exec, or dead: its threads get no turns */
    bool has_handlers, has_kernel_timers;
    uint64_t alarm, alarm_interval;
} HmProcessSlot;

typedef struct {
    uint64_t key, last_address;
} HmSiteEntry;

typedef enum {
    HM_MESSAGE_JOIN,   /* a program begins; answered */
    HM_MESSAGE_TASK,   /* the thread was made by the parent */
    HM_MESSAGE_NAME,   /* the text is the thread's */
    HM_MESSAGE_EXIT,   /* of the thread */
    HM_MESSAGE_MAP,    /* the text is the path */
    HM_MESSAGE_REMAP,  /* the mapping at `offset` is now at `start` */
    HM_MESSAGE_LOOK,   /* the moment to read pointers; answered */
    HM_MESSAGE_REMARK, /* `flags` is an HmRemark */
    HM_MESSAGE_HEAP,   /* the library of --heap has logged something, with the stamp `start` */
} HmMessageKind;

typedef enum {
    HM_REMARK_TOO_MANY_THREADS,
    HM_REMARK_BLOCKED,
    HM_REMARK_PREEMPTED,
    HM_REMARK_ARRIVED,
    HM_REMARK_KERNEL_TIMER,
    HM_REMARK_REAL_CLOCKS,
    HM_REMARK_COUNT
} HmRemark;

/*
 * A message to the recorder. In the ring it is followed by text that ends in a NUL. For the kinds that are
 * marked as answered, the runtime waits until the recorder has read it.
 */
typedef struct {
    uint32_t kind; /* HmMessageKind */
    int32_t pid, tid, parent_pid, parent_tid;
    uint32_t flags;
    uint64_t start, size, offset, device, inode;
} HmMessage;

typedef struct {
    /* These two keep their offsets in every version, so that a runtime of another version can report that. */
    uint32_t version;
    _Atomic int32_t refusal; /* an errno: why a program could not join */

    int32_t recorder;       /* its pid */
    uint32_t cpus;          /* as the program is told */
    uint64_t pid_namespace; /* its inode. Pids from any other would be strangers' to the recorder. */
    uint64_t epoch;         /* CLOCK_REALTIME when the model's clock was 0 */
    _Atomic bool wants_looks;
    _Atomic bool unheard; /* nobody reads the ring any more */
    _Atomic bool gave_up; /* because the runtime tired of waiting */

    _Alignas(64) _Atomic uint32_t published, consumed; /* futexes; in words, like `head` */

    _Alignas(64) uint32_t head;
    uint32_t last_published;
    uint64_t clock;      /* nanoseconds */
    uint64_t next_chore; /* when the scheduler must next look beyond its queue */
    uint64_t dice;
    uint32_t queue_head, queue_tail;
    _Atomic uint32_t beat;      /* changes while the program gets on */
    _Atomic uint32_t attention; /* a futex: a thread has arrived or been signalled */
    _Atomic int32_t carrier;    /* the slot whose kernel thread has the run token */

    uint64_t next_deadline, next_sweep, next_look;
    uint64_t idled; /* really slept since the clock last moved */
    uint64_t tickets;
    uint32_t sweeps;
    bool world_changed; /* by a system call, since those who wait on it last looked */
    int32_t dying;      /* a process that must be gone before anything else runs */
    uint32_t thread_count, image_count, anonymous_count, remarks;
    _Atomic uint32_t slots_used, live_threads;

    _Atomic uint64_t next_watch; /* by the real clock */
    uint64_t stalled_since;
    uint32_t watched_beat;
    _Atomic bool napping; /* the carrier has nothing to run */

    uint16_t queue[HM_QUEUE_SIZE];
    uint64_t futexes[HM_SLOTS]; /* what each slot waits on, or 0 */
    HmSlot slots[HM_SLOTS];
    HmProcessSlot processes[HM_SLOTS];
    HmSiteEntry sites[HM_TRACE_SITES];
    uint64_t ring[HM_RING_WORDS];
} HmArena;
