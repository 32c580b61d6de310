/* Two owners write their slots and a third thread scans them all, so padding would have a price. */
#include "harness.h"

enum {
    OWNERS = 2,
    SLOTS = LINE / sizeof(long)
};

static volatile long slots[SLOTS] ON_A_LINE;

static void scan_slots(void)
{
    volatile long sum = 0;
    while (running())
        for (int i = 0; i < SLOTS; i++)
            sum = sum + slots[i];
}

static void work(int worker, void *shared)
{
    (void)shared;
    if (worker == OWNERS)
        scan_slots();
    while (running())
        slots[worker]++;
}

void scenario(void)
{
    expect("true,mixed", slots);
    run_threads(OWNERS + 1, work, NULL);
}
