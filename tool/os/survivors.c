#include "os/survivors.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/order.h"

enum {
    MOST_NAMED = 8
};

/* False if it has exited. */
static bool look_up(uint32_t pid, HmSurvivor *survivor)
{
    /* The fields of /proc/PID/stat, counted from the parenthesis that ends the name. */
    enum {
        STATE = 1,
        FIRST_CPU_TIME = 12,
        LAST_CPU_TIME = 15,
        THREADS = 18,
        START_TIME = 20,
    };
    g_autofree char *path = g_strdup_printf("/proc/%u/stat", pid), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return false;
    char *name = strchr(text, '('), *name_end = strrchr(text, ')');
    if (!name || !name_end)
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end, " ", -1);
    /* A process whose first thread has exited shows as a zombie while its other threads run. */
    if (g_strv_length(fields) <= START_TIME ||
        (*fields[STATE] == 'Z' && strtol(fields[THREADS], NULL, 10) <= 1))
        return false;

    *survivor = (HmSurvivor){.pid = pid, .born = strtoull(fields[START_TIME], NULL, 10)};
    for (int i = FIRST_CPU_TIME; i <= LAST_CPU_TIME; i++)
        survivor->cpu_seconds += strtod(fields[i], NULL) / sysconf(_SC_CLK_TCK);
    *name_end = '\0';
    g_strlcpy(survivor->name, name + 1, sizeof survivor->name);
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
