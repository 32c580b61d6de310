/*
 * Blocks are sorted by size into levels, and by start into buckets as wide as their level's largest block.
 * An address can thus be held only by a block in one of two buckets of each level. A freed block stays until
 * another of its bucket overlaps it, which is usually the next allocation of that size.
 *
 * That costs several cache misses for each change. So once a process has allocated much, its small blocks go
 * into a flat table by their start, and reach a bucket only if they are still live when another needs the
 * slot.
 */
#include "record/heap/ledger.h"

#include "base/hash.h"
#include "base/map.h"

enum {
    FIRST_SHIFT = 8,
    LEVEL_SHIFT = 4,
    LEVELS = 10,
    MOST_ANCESTORS = 8,
    FRONT_SLOTS = 1 << 16, /* and the additions that earn a ledger its table */
    FRONT_GRAIN = 16,
    LARGEST_IN_FRONT = 1024,
    ARENA_SHIFT = 26,
};

typedef struct {
    uint32_t count, capacity;
    HmLedgerBlock *blocks;
} Bucket;

struct HmBlockLedger {
    HmMap *buckets;  /* by level and number */
    uint32_t levels; /* a bit for each in use */
    size_t count;
    uint64_t additions;
    HmLedgerBlock *front; /* the flat table, or NULL */
    HmBlockLedger *parent;
    uint64_t forked;
    unsigned ancestors;
};

static void clear_bucket(void *data)
{
    g_free(((Bucket *)data)->blocks);
}

HmBlockLedger *hm_block_ledger_new(void)
{
    HmBlockLedger *ledger = g_rc_box_new0(HmBlockLedger);
    ledger->buckets = hm_map_new(sizeof(Bucket), clear_bucket);
    return ledger;
}

HmBlockLedger *hm_block_ledger_fork(HmBlockLedger *parent, uint64_t time)
{
    HmBlockLedger *ledger = hm_block_ledger_new();
    if (parent->ancestors < MOST_ANCESTORS) {
        ledger->parent = g_rc_box_acquire(parent);
        ledger->forked = time;
        ledger->ancestors = parent->ancestors + 1;
    }
    return ledger;
}

static void clear_ledger(void *data)
{
    HmBlockLedger *ledger = data;
    hm_map_free(ledger->buckets);
    g_free(ledger->front);
    g_clear_pointer(&ledger->parent, hm_block_ledger_unref);
}

void hm_block_ledger_unref(HmBlockLedger *ledger)
{
    g_rc_box_release_full(ledger, clear_ledger);
}

bool hm_block_ledger_is_full(const HmBlockLedger *ledger)
{
    return ledger->count >= HM_MOST_BLOCKS;
}

static unsigned shift_of(unsigned level)
{
    return FIRST_SHIFT + LEVEL_SHIFT * level;
}

static HmLedgerBlock *add_to_bucket(HmBlockLedger *ledger, const HmLedgerBlock *block)
{
    unsigned level = 0;
    while (level < LEVELS && (uint64_t)block->size > UINT64_C(1) << shift_of(level))
        level++;
    if (!block->size || level == LEVELS)
        return NULL;
    HmKey key = {level, block->address >> shift_of(level)};
    bool full = hm_block_ledger_is_full(ledger);
    Bucket *bucket = full ? hm_map_find(ledger->buckets, key) : hm_map_get(ledger->buckets, key);
    if (!bucket)
        return NULL;
    uint32_t count = bucket->count;
    for (uint32_t i = count; i-- > 0;) {
        HmLedgerBlock *old = &bucket->blocks[i];
        if (old->address < block->address + block->size && block->address < old->address + old->size)
            *old = bucket->blocks[--count];
    }
    if (count == bucket->count && full)
        return NULL;
    if (count == bucket->capacity) {
        bucket->capacity = MAX(2 * count, 1);
        bucket->blocks = g_renew(HmLedgerBlock, bucket->blocks, bucket->capacity);
    }
    ledger->levels |= 1U << level;
    ledger->count = ledger->count - bucket->count + count + 1;
    bucket->count = count + 1;
    bucket->blocks[count] = *block;
    return &bucket->blocks[count];
}

/* Neighbours get neighbouring slots. glibc's arenas lie 64 MiB apart, and must not all begin at one slot. */
static HmLedgerBlock *front_slot(const HmBlockLedger *ledger, uint64_t address)
{
    uint64_t first = hm_hash_bits(address >> ARENA_SHIFT, 32);
    return &ledger->front[(first + address / FRONT_GRAIN) % FRONT_SLOTS];
}

void hm_block_ledger_expect(const HmBlockLedger *ledger, uint64_t address)
{
    if (ledger->front) {
        __builtin_prefetch(&front_slot(ledger, address)->address, 1);
        __builtin_prefetch(&front_slot(ledger, address)->origin, 1);
    }
}

HmLedgerBlock *hm_block_ledger_add(HmBlockLedger *ledger, const HmLedgerBlock *block)
{
    if (++ledger->additions == FRONT_SLOTS)
        ledger->front = g_new0(HmLedgerBlock, FRONT_SLOTS);
    if (!ledger->front || !block->size || block->size > LARGEST_IN_FRONT)
        return add_to_bucket(ledger, block);
    HmLedgerBlock *slot = front_slot(ledger, block->address);
    if (slot->ended == HM_STILL_LIVE && slot->address != block->address && !add_to_bucket(ledger, slot))
        return NULL;
    *slot = *block;
    return slot;
}

static HmLedgerBlock *later_holder(HmLedgerBlock *latest, HmLedgerBlock *block, uint64_t address,
                                   uint64_t born_by)
{
    bool holds = address - block->address < block->size && block->born <= born_by;
    return holds && (!latest || block->born > latest->born) ? block : latest;
}

static HmLedgerBlock *own_holding(const HmBlockLedger *ledger, uint64_t address, uint64_t born_by)
{
    HmLedgerBlock *latest = NULL;
    for (uint64_t back = 0; ledger->front && back <= LARGEST_IN_FRONT; back += FRONT_GRAIN)
        latest = later_holder(latest, front_slot(ledger, address - back), address, born_by);
    for (unsigned level = 0; level < LEVELS; level++)
        for (unsigned back = 0; back < 2 && ledger->levels >> level & 1; back++) {
            const Bucket *bucket =
                hm_map_find(ledger->buckets, (HmKey){level, (address >> shift_of(level)) - back});
            for (uint32_t i = 0; bucket && i < bucket->count; i++)
                latest = later_holder(latest, &bucket->blocks[i], address, born_by);
        }
    return latest;
}

HmLedgerBlock *hm_block_ledger_holding(HmBlockLedger *ledger, uint64_t address)
{
    HmLedgerBlock *block = own_holding(ledger, address, UINT64_MAX);
    for (const HmBlockLedger *child = ledger; !block && child->parent; child = child->parent) {
        const HmLedgerBlock *inherited = own_holding(child->parent, address, child->forked);
        if (!inherited)
            continue;
        HmLedgerBlock copy = *inherited;
        copy.recorded = false;
        copy.ended = HM_STILL_LIVE;
        return inherited->ended > child->forked ? hm_block_ledger_add(ledger, &copy) : NULL;
    }
    return block;
}

HmLedgerBlock *hm_block_ledger_starting(HmBlockLedger *ledger, uint64_t address)
{
    HmLedgerBlock *slot = ledger->front ? front_slot(ledger, address) : NULL;
    if (slot && slot->address == address && slot->ended == HM_STILL_LIVE)
        return slot;
    for (uint32_t levels = ledger->levels; levels; levels &= levels - 1) {
        unsigned level = __builtin_ctz(levels);
        const Bucket *bucket = hm_map_find(ledger->buckets, (HmKey){level, address >> shift_of(level)});
        for (uint32_t i = bucket ? bucket->count : 0; i-- > 0;)
            if (bucket->blocks[i].address == address && bucket->blocks[i].ended == HM_STILL_LIVE)
                return &bucket->blocks[i];
    }
    HmLedgerBlock *block = ledger->parent ? hm_block_ledger_holding(ledger, address) : NULL;
    return block && block->address == address && block->ended == HM_STILL_LIVE ? block : NULL;
}
