#include "whatif/candidates.h"

#include <inttypes.h>
#include <string.h>

#include "base/order.h"
#include "relayout/relocation.h"
#include "whatif/elements.h"

#define LEAST_SHARE 0.01
#define SHARE_OF_A_HOT_ELEMENT 0.3

enum {
    MOST_SUBJECTS = 6,
    MOST_FIELDS = 3,
};

/* An object on contended lines. */
typedef struct {
    const char *name;
    double share, most;
    const HmUse *dearest;
    GPtrArray *uses;
    bool has_neighbours; /* other objects on its lines */
    bool has_false_sharing;
} Subject;

typedef struct {
    const HmTrials *trials;
    const Subject *subject;
    uint32_t line_size;
    GArray *candidates;
    GHashTable *tried; /* a set of flags */
    bool found_change; /* for the subject, though another may have had the same */
} Search;

static void clear_subject(void *data)
{
    g_ptr_array_unref(((Subject *)data)->uses);
}

static void clear_candidate(void *data)
{
    hm_scenario_free(((HmCandidate *)data)->scenario);
}

static int compare_subjects(const void *left, const void *right)
{
    const Subject *a = *(void *const *)left, *b = *(void *const *)right;
    return HM_DESCENDING(a->share, b->share) ?: strcmp(a->name, b->name);
}

static void add_line(HmMap *subjects, const HmLine *line)
{
    for (HmUse *use = hm_line_use(line, 0); use < hm_line_use(line, line->uses->len); use++) {
        Subject *subject = hm_map_get(subjects, (HmKey){0, (uintptr_t)use->name.object});
        subject->name = use->name.object;
        subject->uses = subject->uses ?: g_ptr_array_new();
        g_ptr_array_add(subject->uses, use);
        subject->share += use->share;
        subject->has_neighbours |= line->objects->len > 1;
        subject->has_false_sharing |= line->sharing != HM_SHARING_TRUE;
        if (!subject->dearest || use->share > subject->most) {
            subject->dearest = use;
            subject->most = use->share;
        }
    }
}

/* Takes a scenario whose edits were all accepted, or NULL. Those that turn out to be impossible are dropped.
 */
static void offer(Search *search, HmScenario *given)
{
    g_autoptr(HmScenario) scenario = given;
    HmFootprint footprint;
    if (!scenario || !hm_infer_elements(search->trials, scenario, NULL) ||
        !hm_scenario_measure(scenario, search->line_size, &footprint, NULL))
        return;
    search->found_change = true;
    if (!g_hash_table_add(search->tried, hm_scenario_spell(scenario)))
        return;
    HmCandidate candidate = {g_steal_pointer(&scenario), search->subject->name, search->subject->share,
                             footprint.bytes_added, footprint.new_align};
    g_array_append_val(search->candidates, candidate);
}

/* Adds an edit to `scenario`, which is freed if the edit is refused. */
static HmScenario *G_GNUC_PRINTF(3, 4) with(HmScenario *scenario, HmEditKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (scenario && !hm_scenario_add(scenario, kind, text, NULL))
        g_clear_pointer(&scenario, hm_scenario_free);
    return scenario;
}

#define OFFER(search, ...) offer(search, with(hm_scenario_new((search)->trials->inventory), __VA_ARGS__))

static void try_strides(Search *search, const char *target, uint64_t size)
{
    uint64_t padded = hm_round_up(size, search->line_size);
    for (uint64_t stride = 2; size && stride < search->line_size; stride *= 2)
        if (stride > size && 4 * stride >= search->line_size)
            OFFER(search, HM_EDIT_STRIDE, "%s=%" PRIu64, target, stride);
    if (padded > size)
        OFFER(search, HM_EDIT_STRIDE, "%s=%" PRIu64, target, padded);
    if (search->subject->dearest->name.object_address % search->line_size)
        OFFER(search, HM_EDIT_OFFSET, "%s=0", search->subject->name);
}

static void try_hot_element(Search *search, const char *target, uint64_t start, uint64_t size)
{
    const Subject *subject = search->subject;
    uint64_t index = (subject->dearest->name.offset - start) / size;
    double share = 0;
    for (size_t i = 0; i < subject->uses->len; i++) {
        const HmUse *use = subject->uses->pdata[i];
        share += (use->name.offset - start) / size == index ? use->share : 0;
    }
    if (share >= SHARE_OF_A_HOT_ELEMENT * subject->share)
        OFFER(search, HM_EDIT_ISOLATE, "%s[%" PRIu64 "]", target, index);
}

/* A field of the subject's type. */
typedef struct {
    const char *name;
    double share;
    uint64_t most_writes;
    uint32_t writer; /* the busiest thread plus one; 0 if it is only read */
} Field;

static int compare_by_share(const void *left, const void *right)
{
    const Field *a = left, *b = right;
    return HM_DESCENDING(a->writer > 0, b->writer > 0) ?: HM_DESCENDING(a->share, b->share) ?: strcmp(a->name, b->name);
}

static int compare_by_writer(const void *left, const void *right)
{
    return HM_ASCENDING(((const Field *)left)->writer, ((const Field *)right)->writer)
               ?: compare_by_share(left, right);
}

/* A field that is written a hundred times less than the busiest counts as read. */
static GArray *list_fields(const Subject *subject, const char *type)
{
    g_autoptr(HmMap) fields = hm_map_new(sizeof(Field), NULL);
    uint64_t busiest = 0;
    for (size_t i = 0; i < subject->uses->len; i++)
        busiest = MAX(busiest, ((const HmUse *)subject->uses->pdata[i])->writes);
    for (size_t i = 0; i < subject->uses->len; i++) {
        const HmUse *use = subject->uses->pdata[i];
        if (use->name.type != type || !use->name.field)
            continue;
        Field *field = hm_map_get(fields, (HmKey){0, (uintptr_t)use->name.field});
        field->name = use->name.field;
        field->share += use->share;
        if (use->writes > MAX(field->most_writes, busiest / 100)) {
            field->most_writes = use->writes;
            field->writer = use->thread + 1;
        }
    }
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Field));
    g_array_sort(g_array_append_vals(list, hm_map_value(fields, 0), hm_map_size(fields)), compare_by_share);
    return list;
}

/* Each writer's fields together, and then each such group on a line of its own. */
static void try_groups(Search *search, const char *type, GArray *fields)
{
    g_array_sort(fields, compare_by_writer);
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < fields->len; i++)
        g_string_append_printf(order, "%s%s", i ? "," : "", g_array_index(fields, Field, i).name);
    OFFER(search, HM_EDIT_ORDER, "%s=%s", type, order->str);
    HmScenario *grouped =
        with(hm_scenario_new(search->trials->inventory), HM_EDIT_ORDER, "%s=%s", type, order->str);
    for (const Field *field = (const Field *)fields->data + 1;
         field < (const Field *)fields->data + fields->len; field++)
        if (field->writer != field[-1].writer)
            grouped = with(grouped, HM_EDIT_NEW_LINE, "%s.%s", type, field->name);
    offer(search, grouped);
}

/* The fields that nobody fights over can keep the others apart, at no cost in bytes. */
static void try_last(Search *search, const HmType *type, const char *name)
{
    g_autoptr(GString) order = g_string_new(NULL);
    for (size_t i = 0; i < type->fields->len; i++) {
        const HmField *field = &g_array_index(type->fields, HmField, i);
        if (field->kind != HM_FIELD_FLEX && !g_str_equal(field->name, name))
            g_string_append_printf(order, "%s,", field->name);
    }
    OFFER(search, HM_EDIT_ORDER, "%s=%s%s", type->name, order->str, name);
}

static void try_fields(Search *search, const HmName *name)
{
    const HmType *type = hm_layout_find_type(search->trials->inventory->tables, name->type);
    g_autoptr(GArray) fields = list_fields(search->subject, name->type);
    for (size_t i = 0; type && i < MIN(fields->len, MOST_FIELDS); i++) {
        const Field *field = &g_array_index(fields, Field, i);
        const HmField *tabled = hm_type_find_field(type, field->name);
        g_autofree char *member = g_strconcat(type->name, ".", field->name, NULL);
        uint64_t element =
            tabled && !tabled->type ? hm_infer_element(search->trials, HM_TARGET_MEMBER, member) : 0;
        if (element && element < tabled->size && search->subject->has_false_sharing)
            try_strides(search, member, element);
        if (type->fields->len > 1 && field->writer && name->array)
            OFFER(search, HM_EDIT_SPLIT, "%s", member);
        if (fields->len > 1 && tabled && tabled->offset)
            OFFER(search, HM_EDIT_NEW_LINE, "%s", member);
        if (fields->len > 1 && field->writer && type->size > search->line_size)
            try_last(search, type, field->name);
    }
    if (type && fields->len > 1)
        try_groups(search, type->name, fields);
}

static void try_subject(Search *search)
{
    const Subject *subject = search->subject;
    const HmName *name = &subject->dearest->name;
    if (name->by <= HM_NAMED_BY_BLOCK)
        return;
    if (subject->has_neighbours)
        OFFER(search, HM_EDIT_ISOLATE, "%s", subject->name);
    if (name->by == HM_NAMED_BY_SYMBOL) {
        uint64_t element = hm_infer_element(search->trials, HM_TARGET_SYMBOL, subject->name);
        if (element && element < name->object_size) {
            try_strides(search, subject->name, element);
            try_hot_element(search, subject->name, 0, element);
        }
        return;
    }
    if (name->array) {
        bool is_whole = name->array == name->object;
        g_autofree char *array = is_whole || !name->field ? g_strdup(name->array)
                                                          : g_strconcat(name->type, ".", name->field, NULL);
        bool has_table = hm_layout_find_type(search->trials->inventory->tables, name->array_type) != NULL;
        try_strides(search, has_table ? name->array_type : array, name->stride);
        try_hot_element(search, has_table ? name->array : array, name->array_address - name->object_address,
                        name->stride);
    }
    try_fields(search, name);
}

static const char *what_is_lacking(const HmName *name)
{
    if (name->by == HM_NAMED_BY_MAPPING)
        return ", where no symbol or table says what lies. Declare that memory with HITMAP_REGION, or if it "
               "is on the heap, record with --heap";
    if (name->by == HM_NAMED_BY_BLOCK && name->block.kind == HM_BLOCK_HEAP)
        return ", whose type is unknown. Give it with --heap-type, or follow the advice of hitmap report";
    return name->by == HM_NAMED_BY_SYMBOL ? ", whose fields no layout table lists"
                                          : ". See the advice of hitmap report";
}

/* That nothing helps may be said only of what was tried, or is truly shared. */
static void note_untried(const Subject *subject, HmWhatIf *result)
{
    const HmName *name = &subject->dearest->name;
    if (!subject->has_false_sharing && name->by != HM_NAMED_BY_MAPPING)
        return;
    HM_WHATIF_NOTE(result, "Nothing could be tried for the contention in %s%s.", subject->name,
                   what_is_lacking(name));
    result->has_untried_contention = true;
}

GArray *hm_list_candidates(const HmTrials *trials)
{
    const HmProfile *profile = trials->result->before;
    g_autoptr(HmMap) subjects = hm_map_new(sizeof(Subject), clear_subject);
    for (size_t i = 0; i < profile->lines->len; i++)
        if (((const HmLine *)profile->lines->pdata[i])->sharing != HM_SHARING_UNCONFIRMED)
            add_line(subjects, profile->lines->pdata[i]);
    g_autoptr(GPtrArray) ranked = g_ptr_array_new();
    for (size_t i = 0; i < hm_map_size(subjects); i++)
        g_ptr_array_add(ranked, hm_map_value(subjects, i));
    g_ptr_array_sort(ranked, compare_subjects);

    g_autoptr(GHashTable) tried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {.trials = trials,
                     .line_size = trials->result->line_size,
                     .candidates = g_array_new(FALSE, FALSE, sizeof(HmCandidate)),
                     .tried = tried};
    g_array_set_clear_func(search.candidates, clear_candidate);
    for (size_t i = 0; i < MIN(ranked->len, MOST_SUBJECTS); i++) {
        search.subject = ranked->pdata[i];
        if (search.subject->share < LEAST_SHARE * profile->totals.contended_share)
            break;
        search.found_change = false;
        try_subject(&search);
        if (!search.found_change)
            note_untried(search.subject, trials->result);
    }
    return search.candidates;
}
