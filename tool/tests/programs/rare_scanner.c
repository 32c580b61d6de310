/* Two owners fight over a line of slots, which a third thread reads only every few milliseconds. */
#include <unistd.h>

#include <hitmap/layout.h>

#include "harness.h"

enum {
    OWNERS = 2,
    SLOTS = 100
};

typedef struct {
    long value;
} Slot;

static Slot slots[SLOTS] ON_A_LINE;
HITMAP_LAYOUT(Slot, value);
HITMAP_GLOBAL(slots, Slot);

static __attribute__((noinline)) void scan_slots(void)
{
    for (int i = 0; i < SLOTS; i++)
        __atomic_load_n(&slots[i].value, __ATOMIC_RELAXED);
}

static void work(int worker, void *shared)
{
    (void)shared;
    while (running()) {
        if (worker < OWNERS) {
            __atomic_fetch_add(&slots[worker].value, 1, __ATOMIC_RELAXED);
        } else {
            scan_slots();
            usleep(3000);
        }
    }
}

void scenario(void)
{
    expect("false,mixed", slots);
    run_threads(OWNERS + 1, work, NULL);
}
