#include "evidence/probes.h"

#include "base/map.h"

enum {
    MAX_ADDRESSES = 16
};

typedef struct {
    uint32_t window, count;
    uint64_t addresses[MAX_ADDRESSES];
} Round;

typedef struct {
    Round first, latest;
    uint32_t dealt;
} Probed;

struct HmProbes {
    HmMap *probed; /* by tid and instruction */
    bool rewound;
};

HmProbes *hm_probes_new(void)
{
    HmProbes *probes = g_new(HmProbes, 1);
    *probes = (HmProbes){hm_map_new(sizeof(Probed), NULL), false};
    return probes;
}

void hm_probes_free(HmProbes *probes)
{
    if (!probes)
        return;
    hm_map_free(probes->probed);
    g_free(probes);
}

void hm_probes_add(HmProbes *probes, const HmEvent *probe)
{
    Probed *probed = hm_map_get(probes->probed, (HmKey){probe->tid, probe->trap.access.code});
    Round *round = &probed->latest;
    if (round->window != probe->trap.window)
        *round = (Round){.window = probe->trap.window};
    if (round->count < MAX_ADDRESSES)
        round->addresses[round->count++] = probe->trap.access.address;
    if (!probes->rewound && (!probed->first.count || probed->first.window == round->window))
        probed->first = *round;
}

static bool is_of_live_thread(HmKey key, G_GNUC_UNUSED void *value, void *program)
{
    return hm_program_live_thread(program, key.high) != NULL;
}

void hm_probes_forget_ended(HmProbes *probes, HmProgram *program)
{
    hm_map_sweep(probes->probed, is_of_live_thread, program);
}

void hm_probes_rewind(HmProbes *probes)
{
    probes->rewound = true;
    for (size_t i = 0; i < hm_map_size(probes->probed); i++) {
        Probed *probed = hm_map_value(probes->probed, i);
        *probed = (Probed){.first = probed->first};
    }
}

uint32_t hm_probes_place(HmProbes *probes, HmEvent *sample)
{
    uint32_t placed = 0;
    for (uint32_t i = 0; i < sample->sample.accesses.count; i++) {
        HmAccess *access = &sample->sample.accesses.items[i];
        Probed *probed = access->flags & HM_UNPLACED
                             ? hm_map_find(probes->probed, (HmKey){sample->tid, access->code})
                             : NULL;
        if (!probed)
            continue;
        const Round *round = probed->latest.count ? &probed->latest : &probed->first;
        access->address = round->addresses[probed->dealt++ % round->count];
        access->flags &= ~HM_UNPLACED;
        placed |= 1U << i;
    }
    return placed;
}
