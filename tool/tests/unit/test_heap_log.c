/* The recorder's side of --heap: reading the pool, and keeping the ledger. */
#include <sys/mman.h>
#include <unistd.h>

#include "record/heap/ledger.h"
#include "record/heap/pool_reader.h"
#include "sources/perf/perf.h"

static HmLedgerBlock *add(HmBlockLedger *ledger, uint64_t address, uint64_t size, uint64_t time)
{
    return hm_block_ledger_add(ledger,
                               &(HmLedgerBlock){address, size, HM_BLOCK_HEAP, false, time, HM_STILL_LIVE, 0});
}

/* The birth of the live block there, or 0. */
static uint64_t live_at(HmBlockLedger *ledger, uint64_t address)
{
    const HmLedgerBlock *block = hm_block_ledger_holding(ledger, address);
    return block && block->ended == HM_STILL_LIVE ? block->born : 0;
}

static void test_ledger_agrees_with_a_plain_list(void)
{
    enum {
        SLOTS = 64,
        SPACE = 1 << 20
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    g_autoptr(HmBlockLedger) ledger = hm_block_ledger_new();
    struct {
        uint64_t address, size, born;
    } live[SLOTS] = {0};
    unsigned hits = 0;
    for (uint64_t time = 1; time < 300000; time++) {
        size_t slot = g_rand_int_range(random, 0, SLOTS);
        if (live[slot].size)
            hm_block_ledger_starting(ledger, live[slot].address)->ended = time;
        live[slot].size = 0;
        uint64_t address = 8 * g_rand_int_range(random, 1, SPACE / 8);
        uint64_t size = g_rand_int_range(random, 1, 2 << g_rand_int_range(random, 0, 17));
        bool fits = true;
        for (size_t i = 0; i < SLOTS; i++)
            fits &= !live[i].size || live[i].address >= address + size ||
                    live[i].address + live[i].size <= address;
        if (fits) {
            live[slot] = (typeof(live[0])){address, size, time};
            g_assert_nonnull(add(ledger, address, size, time));
        }

        uint64_t asked = g_rand_int_range(random, 0, SPACE), expected = 0;
        for (size_t i = 0; i < SLOTS; i++)
            expected = asked - live[i].address < live[i].size ? live[i].born : expected;
        g_assert_cmpuint(live_at(ledger, asked), ==, expected);
        hits += expected != 0;
    }
    g_assert_cmpuint(hits, >, 1000);
}

static void test_a_child_has_what_its_parent_had_at_the_fork(void)
{
    HmBlockLedger *parent = hm_block_ledger_new();
    add(parent, 0x1000, 16, 1)->ended = 2;
    add(parent, 0x2000, 16, 3);
    add(parent, 0x3000, 16, 4);
    g_autoptr(HmBlockLedger) child = hm_block_ledger_fork(parent, 5);
    hm_block_ledger_starting(parent, 0x2000)->ended = 6;
    hm_block_ledger_starting(child, 0x3000)->ended = 7;
    add(parent, 0x4000, 16, 8);
    g_assert_cmpuint(live_at(parent, 0x3008), ==, 4);
    hm_block_ledger_unref(parent);

    g_assert_cmpuint(live_at(child, 0x1008), ==, 0);
    g_assert_cmpuint(live_at(child, 0x2008), ==, 3);
    g_assert_cmpuint(live_at(child, 0x3008), ==, 0);
    g_assert_cmpuint(live_at(child, 0x4008), ==, 0);
}

static HmPool *map_pool(const HmPoolReader *reader)
{
    g_autofree char *path = hm_pool_reader_path(reader);
    int fd = open(path, O_RDWR);
    HmPool *pool = mmap(NULL, sizeof *pool, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(pool != MAP_FAILED);
    close(fd);
    return pool;
}

static void log_free(HmPool *pool, uint32_t index, uint64_t address)
{
    HmChunk *chunk = &pool->chunks[index];
    g_usleep(10);
    uint64_t stamp = hm_pool_stamp(pool->counts_cycles);
    pool->taken[index / 64] |= UINT64_C(1) << index % 64;
    chunk->pid = index;
    chunk->taken = chunk->used ? chunk->taken : stamp;
    chunk->words[chunk->used] = stamp;
    chunk->words[chunk->used + 1] = (uint64_t)HM_LOG_FREE << HM_LOG_KIND_SHIFT | address;
    chunk->used += 2;
}

static void test_threads_are_merged_in_order_of_time(void)
{
    HmPoolReader *reader = hm_pool_reader_new(NULL);
    HmPool *pool = map_pool(reader);
    static const uint32_t chunks[] = {70, 3, 70, 9000, 3, 3, 70};
    for (size_t i = 0; i < 4; i++)
        log_free(pool, chunks[i], i);
    g_usleep(1000);
    uint64_t middle = hm_now();
    g_usleep(1000);
    for (size_t i = 4; i < G_N_ELEMENTS(chunks); i++)
        log_free(pool, chunks[i], i);
    pool->chunks[3].sealed = true;

    HmLogRecord record;
    size_t count = 0;
    for (; hm_pool_reader_next(reader, middle, &record); count++)
        g_assert_true(record.value == count && record.pid == chunks[count]);
    g_assert_cmpuint(count, ==, 4);
    g_usleep(1000);
    for (uint64_t now = hm_now(); hm_pool_reader_next(reader, now, &record); count++)
        g_assert_true(record.value == count && record.time > middle);
    g_assert_cmpuint(count, ==, G_N_ELEMENTS(chunks));

    /* The sealed chunk has come back, and so does a dead process's. */
    hm_pool_reader_reclaim(reader, 70, hm_now());
    g_assert_false(hm_pool_reader_next(reader, hm_now(), &record));
    g_assert_true(!pool->taken[0] && !pool->taken[1] && pool->taken[9000 / 64]);
    hm_pool_reader_free(reader);
    g_assert_cmpuint(pool->state, ==, HM_POOL_CLOSED);
    munmap(pool, sizeof *pool);
}

static void test_a_scribbled_pool_does_no_harm(void)
{
    HmPoolReader *reader = hm_pool_reader_new(NULL);
    HmPool *pool = map_pool(reader);
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    unsigned records = 0;
    for (int round = 0; round < 50; round++) {
        pool->taken[0] = UINT64_MAX;
        for (HmChunk *chunk = pool->chunks; chunk < pool->chunks + 64; chunk++) {
            chunk->used = g_rand_int_range(random, 0, 2 * HM_CHUNK_WORDS);
            chunk->sealed = true;
            for (size_t i = 0; i < HM_CHUNK_WORDS; i++)
                chunk->words[i] = (uint64_t)g_rand_int_range(random, 0, 8) << HM_LOG_KIND_SHIFT |
                                  g_rand_int_range(random, 0, 2 * HM_HEAP_STACK_DEPTH);
        }
        for (HmLogRecord record; hm_pool_reader_next(reader, hm_now() + 2 * HM_SECOND, &record); records++) {
            g_assert_true(record.kind >= HM_LOG_ALLOCATE && record.kind <= HM_LOG_THREAD);
            g_assert_true(record.kind != HM_LOG_STACK || record.value <= HM_HEAP_STACK_DEPTH);
        }
    }
    g_assert_cmpuint(records, >, 0);
    hm_pool_reader_free(reader);
    munmap(pool, sizeof *pool);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/heap/ledger", test_ledger_agrees_with_a_plain_list);
    g_test_add_func("/heap/fork", test_a_child_has_what_its_parent_had_at_the_fork);
    g_test_add_func("/heap/merge", test_threads_are_merged_in_order_of_time);
    g_test_add_func("/heap/scribbled", test_a_scribbled_pool_does_no_harm);
    return g_test_run();
}
