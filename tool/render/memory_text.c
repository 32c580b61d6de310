#include "render/memory_text.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "term/numbers.h"

typedef enum {
    COUNT,
    LATENCY,
    CPUS,
    NODES,
} FigureKind;

typedef struct {
    const char *heading;
    FigureKind kind;
    unsigned index; /* HmCount or HmLatencyKind */
} Figure;

static const Figure counts[] = {
    {"loads", COUNT, HM_COUNT_LOADS},
    {"local HITM", COUNT, HM_COUNT_LOCAL_HITM},
    {"remote HITM", COUNT, HM_COUNT_REMOTE_HITM},
    {"local peer", COUNT, HM_COUNT_LOCAL_PEER},
    {"remote peer", COUNT, HM_COUNT_REMOTE_PEER},
    {"locked", COUNT, HM_COUNT_LOCKED},
    {"stores", COUNT, HM_COUNT_STORES},
    {"L1 hit", COUNT, HM_COUNT_STORE_L1_HITS},
    {"L1 miss", COUNT, HM_COUNT_STORE_L1_MISSES},
    {0},
};

static const Figure latencies_and_spread[] = {
    {"load cycles", LATENCY, HM_LATENCY_LOAD},
    {"local cycles", LATENCY, HM_LATENCY_LOCAL_HITM},
    {"remote cycles", LATENCY, HM_LATENCY_REMOTE_HITM},
    {"peer cycles", LATENCY, HM_LATENCY_PEER},
    {"CPUs", CPUS, 0},
    {"nodes", NODES, 0},
    {0},
};

static uint64_t value_of(const Figure *figure, const HmMemory *memory)
{
    if (figure->kind == COUNT)
        return memory->counts[figure->index];
    if (figure->kind == LATENCY)
        return (uint64_t)round(hm_latency_mean(memory->latencies[figure->index]));
    return figure->kind == CPUS ? memory->cpu_count : hm_memory_node_count(memory);
}

/* Only a count can be 0. For the others that means unknown. */
static HmNumberText text_of(const Figure *figure, const HmMemory *memory)
{
    uint64_t value = value_of(figure, memory);
    return value || figure->kind == COUNT ? hm_with_commas(value) : (HmNumberText){"-"};
}

/* Takes the figures that say something of this line. */
static void choose_figures(const Figure *figures, const HmLine *line, GPtrArray *chosen)
{
    for (; figures->heading; figures++)
        if (value_of(figures, line->memory))
            g_ptr_array_add(chosen, (Figure *)figures);
}

static char *label_of(const HmRow *row, uint32_t grouping)
{
    GString *label = g_string_new(NULL);
    g_string_printf(label, "%u", row->use->span.offset);
    if (grouping & (HM_BY_PROCESS | HM_BY_THREAD))
        g_string_append_printf(label, ", %u", grouping & HM_BY_THREAD ? row->use->tid : row->use->pid);
    if (grouping & (HM_BY_CODE | HM_BY_OBJECT)) {
        g_autofree char *code = hm_row_code(row, grouping);
        g_string_append_printf(label, ", %s", code);
    }
    return g_string_free(label, FALSE);
}

static void add_figures(HmTable *table, HmStyle style, const char *label, const GPtrArray *figures,
                        const HmMemory *memory)
{
    hm_table_cell(table, style, "%s", label);
    for (size_t i = 0; i < figures->len; i++)
        hm_table_cell(table, style, "%s", text_of(figures->pdata[i], memory).text);
}

static void print_figures(HmPage *page, int indent, const HmLine *line, const GArray *rows, uint32_t grouping,
                          const GPtrArray *figures)
{
    g_autofree char *heading = g_strconcat("offset",
                                           grouping & HM_BY_THREAD    ? ", tid"
                                           : grouping & HM_BY_PROCESS ? ", pid"
                                                                      : "",
                                           grouping & HM_BY_CODE     ? ", code"
                                           : grouping & HM_BY_OBJECT ? ", object"
                                                                     : "",
                                           NULL);
    g_autofree HmColumn *columns = g_new(HmColumn, 1 + figures->len);
    columns[0] = (HmColumn){heading, grouping == HM_BY_OFFSET, 8};
    for (size_t i = 0; i < figures->len; i++)
        columns[i + 1] = (HmColumn){((const Figure *)figures->pdata[i])->heading, true, 0};
    HmTable *table = hm_table_new(columns, 1 + figures->len);
    for (size_t i = 0; i < rows->len; i++) {
        const HmRow *row = &g_array_index(rows, HmRow, i);
        g_autofree char *label = label_of(row, grouping);
        add_figures(table, HM_PLAIN, label, figures, &row->memory);
    }
    if (rows->len > 1)
        add_figures(table, HM_DIM, "line", figures, line->memory);
    hm_page_blank_line(page);
    hm_page_table(page, indent, table);
}

static bool fit_one_table(const GPtrArray *figures, int indent, uint32_t grouping)
{
    enum {
        LONG_LABEL = 30,
        USUAL_CELL = 6,
        GAP = 2
    };
    size_t width = indent + (grouping == HM_BY_OFFSET ? USUAL_CELL : LONG_LABEL);
    for (size_t i = 0; i < figures->len; i++)
        width += GAP + MAX(strlen(((const Figure *)figures->pdata[i])->heading), USUAL_CELL);
    return width <= HM_PAGE_WIDTH;
}

static void print_levels(HmPage *page, int indent, const HmMemory *memory)
{
    static const char *const names[HM_LEVEL_COUNT] = {
        [HM_LEVEL_UNKNOWN] = "not said",
        [HM_LEVEL_L1] = "L1",
        [HM_LEVEL_FILL_BUFFER] = "fill buffer",
        [HM_LEVEL_L2] = "L2",
        [HM_LEVEL_L3] = "L3",
        [HM_LEVEL_OTHER_CORE] = "another core",
        [HM_LEVEL_REMOTE_CACHE] = "remote cache",
        [HM_LEVEL_LOCAL_MEMORY] = "local memory",
        [HM_LEVEL_REMOTE_MEMORY] = "remote memory",
        [HM_LEVEL_UNCACHED] = "uncached",
    };
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 1; i <= HM_LEVEL_COUNT; i++) {
        HmLevel level = i % HM_LEVEL_COUNT;
        if (memory->levels[level])
            g_string_append_printf(list, "%s%s %s", list->len ? "; " : "", names[level],
                                   hm_with_commas(memory->levels[level]).text);
    }
    if (list->len)
        hm_page_paragraph(page, indent, HM_PLAIN, "Loads came from: %s.", list->str);
}

static void print_cpus(HmPage *page, int indent, const HmMemory *memory)
{
    g_autoptr(GString) list = g_string_new(NULL);
    const HmCpu *cpus = memory->cpus;
    for (size_t first = 0, next; first < memory->cpu_count; first = next) {
        for (next = first + 1; next < memory->cpu_count && cpus[next].node == cpus[first].node &&
                               cpus[next].cpu == cpus[next - 1].cpu + 1;)
            next++;
        g_string_append_printf(list, next > first + 1 ? "%u-" : "%u", cpus[first].cpu);
        if (next > first + 1)
            g_string_append_printf(list, "%u", cpus[next - 1].cpu);
        bool ends_node = next == memory->cpu_count || cpus[next].node != cpus[first].node;
        if (ends_node && cpus[first].node != HM_NO_NODE)
            g_string_append_printf(list, " on node %u", cpus[first].node);
        if (next < memory->cpu_count)
            g_string_append(list, ends_node ? "; " : ", ");
    }
    if (list->len)
        hm_page_paragraph(page, indent, HM_PLAIN, "CPU%s: %s.", hm_plural(memory->cpu_count), list->str);
}

void hm_print_line_memory(HmPage *page, int indent, const HmLine *line, uint32_t grouping, size_t most)
{
    size_t left_out;
    grouping |= HM_BY_OFFSET;
    g_autoptr(GArray) rows = hm_rows_of(line, grouping, most, &left_out);
    g_autoptr(GPtrArray) figures = g_ptr_array_new();
    choose_figures(counts, line, figures);
    size_t count_columns = figures->len;
    choose_figures(latencies_and_spread, line, figures);
    if (figures->len > count_columns && !fit_one_table(figures, indent, grouping)) {
        g_ptr_array_set_size(figures, count_columns);
        print_figures(page, indent, line, rows, grouping, figures);
        g_ptr_array_set_size(figures, 0);
        choose_figures(latencies_and_spread, line, figures);
    }
    print_figures(page, indent, line, rows, grouping, figures);
    print_levels(page, indent, line->memory);
    print_cpus(page, indent, line->memory);
}

void hm_print_memory_totals(HmPage *page, int indent, const HmMemory *memory)
{
#define COUNTED(kind) hm_with_commas(memory->counts[kind]).text
    hm_page_paragraph(page, indent, HM_PLAIN,
                      "HITMs: %s local, %s remote. Peer hits: %s local, %s remote. Locked operations: %s.",
                      COUNTED(HM_COUNT_LOCAL_HITM), COUNTED(HM_COUNT_REMOTE_HITM),
                      COUNTED(HM_COUNT_LOCAL_PEER), COUNTED(HM_COUNT_REMOTE_PEER), COUNTED(HM_COUNT_LOCKED));
    HmLatency latency = memory->latencies[HM_LATENCY_LOAD];
    g_autofree char *mean =
        latency.samples ? g_strdup_printf(", with a mean latency of %.0f cycles", hm_latency_mean(latency))
                        : NULL;
    hm_page_paragraph(page, indent, HM_PLAIN, "Loads: %s%s. Stores: %s, of which %s hit L1 and %s missed it.",
                      COUNTED(HM_COUNT_LOADS), mean ?: "", COUNTED(HM_COUNT_STORES),
                      COUNTED(HM_COUNT_STORE_L1_HITS), COUNTED(HM_COUNT_STORE_L1_MISSES));
    print_levels(page, indent, memory);
    if (memory->counts[HM_COUNT_BLOCKED_BY_DATA] || memory->counts[HM_COUNT_BLOCKED_BY_ADDRESS])
        hm_page_paragraph(page, indent, HM_PLAIN,
                          "Loads that an earlier store blocked: %s by data, %s by address.",
                          COUNTED(HM_COUNT_BLOCKED_BY_DATA), COUNTED(HM_COUNT_BLOCKED_BY_ADDRESS));
}
