#include "contention/matrix.h"

#include "base/order.h"
#include "contention/profile.h"

/* A thread on one line. */
typedef struct {
    const HmUse *example;
    double share;
    bool writes;
    const uint32_t *place; /* in the matrix; NULL if it is left out */
} Member;

static HmMap *members_of(const HmLine *line)
{
    HmMap *members = hm_map_new(sizeof(Member), NULL);
    for (size_t i = 0; i < line->uses->len; i++) {
        const HmUse *use = hm_line_use(line, i);
        Member *member = hm_map_get(members, (HmKey){0, use->thread});
        member->example = use;
        member->share += use->share;
        member->writes |= (use->flags & HM_WRITE) != 0;
    }
    return members;
}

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
        g_autoptr(HmMap) members = members_of(lines->pdata[i]);
        for (size_t j = 0; j < hm_map_size(members); j++) {
            const Member *member = hm_map_value(members, j);
            const HmUse *use = member->example;
            HmMatrixThread *thread = hm_map_get(threads, (HmKey){0, use->thread});
            *thread = (HmMatrixThread){use->thread,      use->pid,          use->tid,
                                       use->thread_name, thread->lines + 1, thread->share + member->share};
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

static void add_meetings(HmMatrix *matrix, const HmMap *places, const HmLine *line)
{
    g_autoptr(HmMap) members = members_of(line);
    g_autoptr(GArray) placed = g_array_new(FALSE, FALSE, sizeof(Member));
    for (size_t i = 0; i < hm_map_size(members); i++) {
        Member *member = hm_map_value(members, i);
        member->place = hm_map_find(places, hm_map_key(members, i));
        if (member->place)
            g_array_append_vals(placed, member, 1);
    }
    for (size_t i = 0; i < placed->len; i++)
        for (size_t j = 0; j < placed->len; j++) {
            const Member *own = &g_array_index(placed, Member, i), *other = &g_array_index(placed, Member, j);
            if (i == j || !(own->writes || other->writes))
                continue;
            HmMatrixCell *cell = hm_matrix_cell(matrix, *own->place, *other->place);
            cell->lines++;
            cell->share += own->share;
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
    for (size_t i = 0; i < contended->len; i++)
        add_meetings(matrix, places, contended->pdata[i]);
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
