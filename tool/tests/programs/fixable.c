/*
 * False sharing that a careless fix leaves in place. CASE picks one. The macros let a test make the change
 * that hitmap advises, with the figures from its report, and FIXED then expects no finding.
 */
#include <err.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

#ifndef ALIGNMENT
#define ALIGNMENT 8
#endif
#ifndef STRIDE
#define STRIDE 32
#endif
#ifndef COUNTER_FIELDS
#define COUNTER_FIELDS long sent, limit, received, mask;
#endif

static void bump(long *counter)
{
    __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
}

/* Aligning `hits` alone would leave `after` on its line. Built with -fno-toplevel-reorder. */
volatile long before ON_A_LINE;
struct {
    _Alignas(ALIGNMENT) long value;
} hits;
volatile long after;

static void use_globals(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        if (worker)
            bump(&hits.value);
        else if (before + after)
            abort();
    }
}

/* Each thread updates its own counter, and both read the settings. */
static struct {
    COUNTER_FIELDS
} counters ON_A_LINE;

static void use_fields(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        bump(worker ? &counters.sent : &counters.received);
        if (*(volatile long *)&counters.limit + *(volatile long *)&counters.mask)
            abort();
    }
}

static void use_slots(int worker, void *shared)
{
    while (running())
        bump((long *)((char *)shared + (size_t)(worker + 1) * STRIDE));
}

/* The block begins half a line in, so aligning it would part slots 1 and 2, and join 0 with 1 and 2 with 3.
 */
static __attribute__((noinline)) char *make_slots(void)
{
    char *slots;
    do
        slots = must(ALIGNMENT < LINE ? malloc(4 * STRIDE) : aligned_alloc(ALIGNMENT, 4 * STRIDE));
    while (ALIGNMENT < LINE && (uintptr_t)slots % LINE != LINE / 2);
    return memset(slots, 0, 4 * STRIDE);
}

typedef struct {
    _Alignas(ALIGNMENT) long calls;
    long bytes;
} Record;

Record *records;

static void use_records(int worker, void *shared)
{
    (void)shared;
    while (running())
        bump(&records[worker].calls);
}

static struct {
    _Alignas(ALIGNMENT) long held;
} locks[8] ON_A_LINE;

/* As if by a hash: each thread has several locks, in no order that dividing the array would follow. */
static void use_locks(int worker, void *shared)
{
    static const int picks[2][2] = {{0, 5}, {3, 6}};
    (void)shared;
    for (unsigned turn = 0; running(); turn++) {
        long *held = &locks[picks[worker][turn % 2]].held;
        while (__atomic_exchange_n(held, 1, __ATOMIC_ACQUIRE))
            continue;
        __atomic_store_n(held, 0, __ATOMIC_RELEASE);
    }
}

static void run(Work *work, void *shared, const volatile void *line)
{
    (void)line;
    EXPECT_FALSE_SHARING(line);
    run_threads(2, work, shared);
}

void scenario(void)
{
    const char *name = getenv("CASE") ?: "";
    char *slots = make_slots();
    records = memset(must(aligned_alloc(LINE, 4 * sizeof *records)), 0, 4 * sizeof *records);
    if (strcmp(name, "globals") == 0)
        run(use_globals, NULL, &hits);
    else if (strcmp(name, "fields") == 0)
        run(use_fields, NULL, &counters);
    else if (strcmp(name, "slots") == 0)
        run(use_slots, slots, slots + STRIDE);
    else if (strcmp(name, "records") == 0)
        run(use_records, NULL, records);
    else if (strcmp(name, "locks") == 0)
        run(use_locks, NULL, locks);
    else
        errx(2, "no case is called %s", name);
}
