#include "analysis/watch/store_stalls.h"

/* The code is that of a running majority vote. */
typedef struct {
    double share, lead;
    uint32_t code;
} Stalls;

struct HmStoreStalls {
    HmMap *threads; /* to Stalls */
};

HmStoreStalls *hm_store_stalls_new(void)
{
    HmStoreStalls *stalls = g_new(HmStoreStalls, 1);
    stalls->threads = hm_map_new(sizeof(Stalls), NULL);
    return stalls;
}

void hm_store_stalls_free(HmStoreStalls *stalls)
{
    hm_map_free(stalls->threads);
    g_free(stalls);
}

void hm_store_stalls_add(HmStoreStalls *stalls, uint32_t thread, const HmSampleEvent *sample, double share)
{
    const HmAccess *access = sample->accesses.items, *end = access + sample->accesses.count;
    while (access < end && (access->role == HM_ROLE_NEARBY || !(access->flags & HM_WRITE)))
        access++;
    if (access == end)
        return;
    Stalls *own = hm_map_get(stalls->threads, (HmKey){0, thread});
    own->share += share;
    if (own->lead <= 0)
        own->code = access->code;
    own->lead += own->code == access->code ? share : -share;
}

double hm_store_stalls_behind(const HmStoreStalls *stalls, const HmWatchEvidence *line, uint32_t *code)
{
    double share = 0, most = 0;
    *code = 0;
    for (size_t i = 0; i < line->threads->len; i++) {
        const HmThreadEvidence *thread = line->threads->pdata[i];
        const Stalls *own = hm_map_find(stalls->threads, (HmKey){0, thread->thread});
        if (!own || !hm_thread_keeps_storing(thread))
            continue;
        share += own->share;
        if (own->share > most) {
            most = own->share;
            *code = own->code;
        }
    }
    return share;
}
