#include "analysis/model/directory.h"

#include <glib.h>
#include <string.h>

enum {
    WORDS = (HM_MOST_CORES + 63) / 64
};

static uint64_t *word_at(HmDirectoryEntry *entry, uint32_t index)
{
    if (index && !entry->other_cores)
        entry->other_cores = g_new0(uint64_t, WORDS - 1);
    return index ? &entry->other_cores[index - 1] : &entry->first_cores;
}

/* Returns how many of the holders were on other sockets. */
static uint16_t drop_holders(HmDirectoryEntry *entry, uint32_t socket, uint32_t socket_count)
{
    uint64_t others = entry->sockets & ~(1ULL << socket);
    uint16_t remote = 0;
    if (entry->holders == 1) {
        *word_at(entry, entry->latest / 64) = 0;
        remote = others != 0;
    } else {
        for (uint32_t i = 0; i < (entry->other_cores ? WORDS : 1); i++) {
            uint64_t *word = word_at(entry, i);
            for (uint64_t left = others ? *word : 0; left; left &= left - 1)
                remote += (i * 64 + __builtin_ctzll(left)) % socket_count != socket;
            *word = 0;
        }
    }
    entry->holders = 0;
    entry->sockets = 0;
    return remote;
}

HmMiss hm_directory_miss(HmDirectoryEntry *entry, HmCore core, bool writes, uint32_t socket_count)
{
    HmMiss miss = {.kind = !entry->holders   ? HM_MISS_FIRST_TOUCH
                           : entry->modified ? HM_MISS_MODIFIED
                           : writes          ? HM_MISS_INVALIDATING
                                             : HM_MISS_CLEAN};
    if (entry->holders && writes) {
        miss.invalidated = entry->holders - hm_directory_holds(entry, core.number);
        miss.invalidated_remotely = drop_holders(entry, core.socket, socket_count);
        miss.remote = miss.invalidated_remotely > 0;
    } else if (entry->holders) {
        miss.remote = !(entry->sockets >> core.socket & 1);
    }
    *word_at(entry, core.number / 64) |= 1ULL << core.number % 64;
    entry->sockets |= 1ULL << core.socket;
    entry->holders++;
    entry->latest = core.number;
    entry->modified = writes;
    return miss;
}

void hm_directory_clear(HmDirectoryEntry *entry)
{
    g_free(entry->other_cores);
    *entry = (HmDirectoryEntry){0};
}
