/* Waiters spin on a lock while its holder writes the data beside it. */
#include <stdatomic.h>

#include "cases.h"

static struct Account {
    atomic_int lock;
    volatile long fields[4];
} account ON_A_LINE;

static void work(long me)
{
    for (int round = 0; round < 500; round++) {
        while (atomic_load(&account.lock) || atomic_exchange(&account.lock, 1))
            continue;
        for (int i = 0; i < 4; i++)
            account.fields[i] += me + 1;
        atomic_store(&account.lock, 0);
    }
}

int main(void)
{
    in_threads(4, work);
    return 0;
}
