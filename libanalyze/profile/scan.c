#include "profile/scan.h"

enum {
    LEAST_SCANS = 4,
    NOBODY = UINT32_MAX,
    SEVERAL = UINT32_MAX - 1,
    MOST_TRIES = 256, /* each looks at all of the line's uses */
};

/* A sampled load may be part of an update. */
static bool is_write(const HmUse *use)
{
    return use->writes || (use->reads && use->flags & HM_WRITE);
}

/* For each byte, the one thread that writes it. */
static void find_owners(const HmLine *line, uint32_t *owners)
{
    for (size_t i = 0; i < HM_MAX_LINE_SIZE; i++)
        owners[i] = NOBODY;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        for (uint32_t at = 0; is_write(use) && !use->approximate && at < use->span.size; at++) {
            uint32_t *owner = &owners[use->span.offset + at];
            *owner = *owner == NOBODY || *owner == use->thread ? use->thread : SEVERAL;
        }
    }
}

static bool is_read_by(const HmUse *use, uint32_t thread)
{
    return use->thread == thread && use->reads && !is_write(use) && !use->approximate;
}

static void count_array(const HmName *name, uint32_t line_size, HmScan *scan)
{
    uint64_t start = name->array_address % line_size;
    scan->whole_array = true;
    scan->slots = name->length;
    scan->lines_now = MIN(name->length, (start + name->length * name->stride + line_size - 1) / line_size);
    scan->lines_padded = name->length;
}

/* `first` reads what another thread owns. With a table, a scan is the same thread reading another element. */
static bool find_scan_of_array(const HmLine *line, const HmUse *first, uint32_t line_size, HmScan *scan)
{
    uint64_t lowest = first->name.index, highest = first->name.index;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        if (is_read_by(use, first->thread) && use->name.array == first->name.array) {
            lowest = MIN(lowest, use->name.index);
            highest = MAX(highest, use->name.index);
        }
    }
    *scan = (HmScan){first, false, highest - lowest + 1, 1, highest - lowest + 1};
    if (first->name.length)
        count_array(&first->name, line_size, scan);
    return lowest < highest || first->name.last_path;
}

/* Without one, it is one instruction that reads several places, or reads of what different threads own. */
static bool find_scan_of_bytes(const HmLine *line, const HmUse *first, const uint32_t *owners, HmScan *scan)
{
    uint64_t slots = 0;
    uint32_t last_offset = UINT32_MAX;
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        uint32_t owner = owners[use->span.offset];
        bool another_owners =
            owner < SEVERAL && owner != owners[first->span.offset] && owner != first->thread;
        if (is_read_by(use, first->thread) && use->span.size == first->span.size &&
            (use->code == first->code || another_owners) && use->span.offset != last_offset) {
            slots++;
            last_offset = use->span.offset;
        }
    }
    *scan = (HmScan){first, false, slots, 1, slots};
    return slots >= 2;
}

/* Only the model counts every read, and so can tell a final adding up from a scan that has a price. */
static bool is_one_off(const HmUse *use)
{
    return use->reads < (uint64_t)LEAST_SCANS * use->threads;
}

bool hm_find_scan(const HmLine *line, uint32_t line_size, HmScan *scan)
{
    uint32_t owners[HM_MAX_LINE_SIZE];
    find_owners(line, owners);
    for (size_t i = 0, tries = 0; i < line->uses->len && tries < MOST_TRIES; i++) {
        const HmUse *use = hm_line_use(line, i);
        uint32_t owner = owners[use->span.offset];
        if (!is_read_by(use, use->thread) || is_one_off(use) || owner >= SEVERAL || owner == use->thread)
            continue;
        tries++;
        bool in_array = use->name.array && use->name.stride < line_size;
        if (in_array ? find_scan_of_array(line, use, line_size, scan)
                     : find_scan_of_bytes(line, use, owners, scan))
            return true;
    }
    return false;
}
