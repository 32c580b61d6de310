#include "os/survivors.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/time_units.h"
#include "os/procfs.h"

#include "base/order.h"

enum {
    MOST_NAMED = 8
};

/* False if it has exited. */
static bool look_up(uint32_t pid, HmSurvivor *survivor)
{
    HmProcessStat stat;
    if (!hm_proc_stat(pid, &stat) || stat.has_exited)
        return false;
    *survivor = (HmSurvivor){.pid = pid,
                             .born = stat.born,
                             .cpu_seconds = (double)(stat.cpu_time.user + stat.cpu_time.kernel) / HM_SECOND};
    g_strlcpy(survivor->name, stat.name, sizeof survivor->name);
    return true;
}

static int by_age(const void *first, const void *second)
{
    const HmSurvivor *a = first, *b = second;
    return HM_ASCENDING(a->born, b->born) ?: HM_ASCENDING(a->pid, b->pid);
}

GArray *hm_survivors_among(const GArray *pids)
{
    GArray *survivors = g_array_new(FALSE, FALSE, sizeof(HmSurvivor));
    for (size_t i = 0; i < pids->len; i++) {
        HmSurvivor survivor;
        if (look_up(g_array_index(pids, uint32_t, i), &survivor))
            g_array_append_val(survivors, survivor);
    }
    g_array_sort(survivors, by_age);
    return survivors;
}

void hm_survivors_refresh(GArray *survivors)
{
    for (size_t i = survivors->len; i-- > 0;) {
        HmSurvivor *known = &g_array_index(survivors, HmSurvivor, i), now;
        if (look_up(known->pid, &now) && now.born == known->born)
            *known = now;
        else
            g_array_remove_index(survivors, i);
    }
}

double hm_survivors_cpu_seconds(const GArray *survivors)
{
    double sum = 0;
    for (size_t i = 0; i < survivors->len; i++)
        sum += g_array_index(survivors, HmSurvivor, i).cpu_seconds;
    return sum;
}

char *hm_survivors_describe(const GArray *survivors)
{
    g_autoptr(GString) names = g_string_new(NULL), pids = g_string_new(NULL);
    for (size_t i = 0; i < MIN(survivors->len, MOST_NAMED); i++) {
        const HmSurvivor *survivor = &g_array_index(survivors, HmSurvivor, i);
        g_string_append_printf(names, "%s%u (%s)", i ? ", " : "", survivor->pid, survivor->name);
        g_string_append_printf(pids, "%s%u", i ? "," : "", survivor->pid);
    }
    if (survivors->len > MOST_NAMED)
        g_string_append_printf(names, " and %u more", survivors->len - MOST_NAMED);
    return g_strdup_printf("The command left %s %s running. To record more, attach with -p %s, or give a "
                           "--duration that covers the work.",
                           survivors->len > 1 ? "processes" : "process", names->str, pids->str);
}
