#include "schedule/runners.h"

#include <string.h>

void hm_runners_saw(HmRunners *runners, uint32_t pid, uint32_t tid, uint64_t now)
{
    uint32_t at = 0;
    while (at < runners->count && at < HM_MAX_RUNNERS - 1 && runners->items[at].tid != tid)
        at++;
    if (at == runners->count)
        runners->count++;
    memmove(runners->items + 1, runners->items, at * sizeof runners->items[0]);
    runners->items[0] = (HmRunner){pid, tid, now};
}

uint32_t hm_runners_since(const HmRunners *runners, uint64_t time)
{
    uint32_t count = 0;
    while (count < runners->count && runners->items[count].seen >= time)
        count++;
    return count;
}
