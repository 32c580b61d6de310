#include "diff/basis.h"

#include <math.h>

static HmBasis counted(const char *unit, const char *caption, double events, double trials)
{
    return (HmBasis){unit, caption, trials, trials > 0 ? events / trials : 0, NAN};
}

HmBasis hm_basis_of(const HmProfile *profile)
{
    const HmTotals *totals = &profile->totals;
    if (profile->model)
        return counted("transfers_per_access", "transfers in 1,000 accesses",
                       hm_coherence_transfers(&profile->model->counts), totals->loads + totals->stores);
    /* A load that does not say where its data came from could not have shown a HITM. */
    if (profile->memory)
        return counted("hitm_per_load", "HITMs in 1,000 sampled loads",
                       totals->hitm + hm_memory_peer(profile->memory),
                       totals->loads - profile->memory->levels[HM_LEVEL_UNKNOWN]);
    return (HmBasis){"cpu_time", NULL, totals->effective_samples, 1,
                     totals->samples ? totals->parallel_share : NAN};
}
