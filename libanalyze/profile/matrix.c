#include "profile/matrix.h"

#include "base/order.h"
#include "profile/profile.h"

static int compare_by_creation(const void *left, const void *right)
{
    return HM_ASCENDING(((const HmMatrixThread *)left)->thread, ((const HmMatrixThread *)right)->thread);
}

static int compare_by_cost(const void *left, const void *right)
{
    const HmMatrixThread *a = left, *b = right;
    return HM_DESCENDING(a->share, b->share) ?: HM_DESCENDING(a->lines, b->lines) ?: compare_by_creation(a, b);
}

static void choose_threads(HmMatrix *matrix, const GPtrArray *lines)
{
    g_autoptr(HmMap) threads = hm_map_new(sizeof(HmMatrixThread), NULL);
    for (size_t i = 0; i < lines->len; i++) {
        const GArray *members = ((const HmLine *)lines->pdata[i])->members;
        for (size_t j = 0; j < members->len; j++) {
            const HmLineThread *member = &g_array_index(members, HmLineThread, j);
            HmMatrixThread *thread = hm_map_get(threads, (HmKey){0, member->thread});
            *thread = (HmMatrixThread){member->thread, member->pid,       member->tid,
                                       member->name,   thread->lines + 1, thread->share + member->share};
        }
    }
    matrix->threads = g_array_new(FALSE, FALSE, sizeof(HmMatrixThread));
    for (size_t i = 0; i < hm_map_size(threads); i++)
        g_array_append_vals(matrix->threads, hm_map_value(threads, i), 1);
    g_array_sort(matrix->threads, compare_by_cost);
    g_array_set_size(matrix->threads, MIN(matrix->threads->len, HM_MOST_MATRIX_THREADS));
    g_array_sort(matrix->threads, compare_by_creation);
    matrix->threads_left_out = hm_map_size(threads) - matrix->threads->len;
}

typedef struct {
    const HmLineThread *member;
    uint32_t place;
} Placed;

static void add_meetings(HmMatrix *matrix, const HmMap *places, const HmLine *line)
{
    Placed placed[HM_MOST_MATRIX_THREADS];
    size_t count = 0;
    for (size_t i = 0; i < line->members->len; i++) {
        const HmLineThread *member = &g_array_index(line->members, HmLineThread, i);
        const uint32_t *place = hm_map_find(places, (HmKey){0, member->thread});
        if (place)
            placed[count++] = (Placed){member, *place};
    }
    for (const Placed *own = placed; own < placed + count; own++)
        for (const Placed *other = placed; other < placed + count; other++) {
            if (own == other || !(own->member->writes || other->member->writes))
                continue;
            HmMatrixCell *cell = hm_matrix_cell(matrix, own->place, other->place);
            cell->lines++;
            cell->share += own->member->share;
        }
}

static void add_exchanges(HmMatrix *matrix, const HmMap *places, const HmLine *line)
{
    const HmMap *exchanges = line->sketch ? line->sketch->exchanges : NULL;
    for (size_t i = 0; exchanges && i < hm_map_size(exchanges); i++) {
        HmKey threads = hm_map_key(exchanges, i);
        const uint32_t *taker = hm_map_find(places, (HmKey){0, threads.high}),
                       *loser = hm_map_find(places, (HmKey){0, threads.low});
        if (taker && loser)
            hm_matrix_cell(matrix, *taker, *loser)->transfers +=
                *(const uint64_t *)hm_map_value(exchanges, i);
    }
}

HmMatrix *hm_matrix_new(const GPtrArray *lines)
{
    g_autoptr(GPtrArray) contended = g_ptr_array_new();
    for (size_t i = 0; i < lines->len; i++)
        if (((const HmLine *)lines->pdata[i])->sharing != HM_SHARING_UNCONFIRMED)
            g_ptr_array_add(contended, lines->pdata[i]);

    HmMatrix *matrix = g_new0(HmMatrix, 1);
    choose_threads(matrix, contended);
    size_t size = matrix->threads->len;
    matrix->cells = g_new0(HmMatrixCell, size * size);
    g_autoptr(HmMap) places = hm_map_new(sizeof(uint32_t), NULL);
    for (uint32_t i = 0; i < size; i++)
        *(uint32_t *)hm_map_get(places,
                                (HmKey){0, g_array_index(matrix->threads, HmMatrixThread, i).thread}) = i;
    for (size_t i = 0; i < contended->len; i++) {
        add_meetings(matrix, places, contended->pdata[i]);
        add_exchanges(matrix, places, contended->pdata[i]);
    }
    return matrix;
}

void hm_matrix_free(HmMatrix *matrix)
{
    if (!matrix)
        return;
    g_array_unref(matrix->threads);
    g_free(matrix->cells);
    g_free(matrix);
}
