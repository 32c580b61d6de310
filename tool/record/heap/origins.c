#include "record/heap/origins.h"

#include "isa/wrappers.h"
#include "program/library_code.h"

enum {
    MOST_STACKS = 1 << 21
};

typedef struct {
    uint32_t lineage; /* of the processes that may use it; 0 for several */
    uint8_t depth, size_argument;
    uint64_t returns[HM_HEAP_STACK_DEPTH];
} Stack;

typedef struct {
    uint32_t id, pid;
} Site;

struct HmOrigins {
    HmJournal *journal;
    HmImages *images;
    HmMap *stacks; /* by key, which is made of the addresses and so serves every process */
    HmMap *sites;  /* a process's memory and a key to Site */
    uint32_t site_count;
};

HmOrigins *hm_origins_new(HmJournal *journal, HmImages *images)
{
    HmOrigins *origins = g_new(HmOrigins, 1);
    *origins =
        (HmOrigins){journal, images, hm_map_new(sizeof(Stack), NULL), hm_map_new(sizeof(Site), NULL), 0};
    return origins;
}

void hm_origins_free(HmOrigins *origins)
{
    hm_map_free(origins->stacks);
    hm_map_free(origins->sites);
    g_free(origins);
}

typedef struct {
    const HmProgram *program;
    GHashTable *lineages; /* of the live processes; NULL until it is needed */
} Sweep;

static bool may_be_used(G_GNUC_UNUSED HmKey key, void *value, void *context)
{
    Sweep *sweep = context;
    if (!sweep->lineages) {
        sweep->lineages = g_hash_table_new(NULL, NULL);
        g_autoptr(GList) processes = hm_program_processes(sweep->program);
        for (const GList *item = processes; item; item = item->next)
            g_hash_table_add(sweep->lineages, GUINT_TO_POINTER(((const HmProcess *)item->data)->lineage));
    }
    uint32_t lineage = ((const Stack *)value)->lineage;
    return !lineage || g_hash_table_contains(sweep->lineages, GUINT_TO_POINTER(lineage));
}

static bool is_of_live_process(HmKey key, void *value, void *program)
{
    const HmProcess *process = hm_program_live_process(program, ((const Site *)value)->pid);
    return process && process->memory == key.high;
}

/* Each exec has its code at other addresses, and so brings new stacks. */
static void forget_ended(HmOrigins *origins)
{
    HmProgram *program = origins->journal->program;
    if (!hm_program_keeps_only_the_present(program))
        return;
    Sweep sweep = {program, NULL};
    hm_map_sweep(origins->stacks, may_be_used, &sweep);
    g_clear_pointer(&sweep.lineages, g_hash_table_unref);
    hm_map_sweep(origins->sites, is_of_live_process, program);
}

void hm_origins_add(HmOrigins *origins, const HmLogRecord *record)
{
    forget_ended(origins);
    if (hm_map_size(origins->stacks) == MOST_STACKS)
        return;
    Stack *stack = hm_map_get(origins->stacks, (HmKey){0, record->words[0]});
    const HmProcess *process = hm_program_live_process(origins->journal->program, record->pid);
    bool is_own = process && (!stack->depth || stack->lineage == process->lineage);
    *stack = (Stack){
        .lineage = is_own ? process->lineage : 0, .depth = record->value, .size_argument = record->words[1]};
    memcpy(stack->returns, record->words + 2, stack->depth * sizeof stack->returns[0]);
}

static int wrapped_argument(const HmLocation *call, int size_argument)
{
    HmSymbol function;
    const HmIsa *isa = hm_isa_find(call->image->file->header.e_machine);
    if (!isa || !hm_image_function(call->image, call->address, &function))
        return HM_NOT_A_WRAPPER;
    uint8_t code[HM_LONGEST_WRAPPER];
    size_t size =
        hm_image_read(call->image, function.address, code, MIN(function.size ?: SIZE_MAX, sizeof code));
    return hm_wrapped_argument(isa, code, size, call->address + 1 - function.address, size_argument);
}

static uint32_t count_wrappers(const HmCatalog *catalog, HmStack stack, const HmLocation *calls,
                               int size_argument)
{
    for (uint32_t i = 0; i < stack.depth; i++) {
        const HmCode *code = hm_catalog_code(catalog, stack.code[i]);
        g_autofree char *function = hm_demangle(code->function);
        /* Past a wrapper that is known only by its name, the size is taken to be the first argument. */
        int found = wrapped_argument(&calls[i], MAX(size_argument, 0));
        /* A compiler may move the one size that all callers pass into the wrapper itself. */
        bool chooses_size = found == HM_CHOOSES_THE_SIZE && size_argument >= 0 && *function != 'x' &&
                            !strstr(code->function, ".constprop.");
        if (found < 0 && !hm_is_library_code(code) && (chooses_size || !hm_is_allocator_name(function)))
            return i;
        size_argument = found;
    }
    return hm_first_own_frame(catalog, stack);
}

uint32_t hm_origins_site(HmOrigins *origins, const HmProcess *process, uint64_t key)
{
    forget_ended(origins);
    const Stack *stack = hm_map_find(origins->stacks, (HmKey){0, key});
    if (!stack)
        return 0;
    Site *known = hm_map_get(origins->sites, (HmKey){process->memory, key});
    if (known->id)
        return known->id;
    *known = (Site){++origins->site_count, process->pid};

    HmLocation calls[HM_HEAP_STACK_DEPTH];
    uint32_t frames[HM_HEAP_STACK_DEPTH], depth = 0;
    for (; depth < stack->depth; depth++) {
        calls[depth] = hm_images_locate(origins->images, process, stack->returns[depth] - 1);
        if (!calls[depth].image)
            break;
        frames[depth] = hm_images_call(origins->images, &calls[depth]);
    }
    HmAllocationSiteEvent site = {.id = known->id, .stack = {depth, frames}};
    site.wrappers = count_wrappers(hm_program_catalog(origins->journal->program), site.stack, calls,
                                   stack->size_argument);
    hm_journal_add(origins->journal, &(HmEvent){.kind = HM_EVENT_ALLOCATION_SITE, .allocation_site = site});
    return site.id;
}
