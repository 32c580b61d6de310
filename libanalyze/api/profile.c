/* The public view of a profile. A line and an access carry their source, which says what is known. */
#include "api/error.h"
#include "api/options.h"

struct hitmap_access {
    const HmUse *use;
    const HmSource *source;
};

struct hitmap_line {
    const HmLine *line;
    const HmSource *source;
    hitmap_access *accesses;
};

struct hitmap_profile {
    HmProfile *profile;
    HmLayout *tables; /* the profile may borrow their names */
    hitmap_line *lines;
};

static bool give(bool known, uint64_t count, uint64_t *value)
{
    if (known)
        *value = count;
    return known;
}

static const char *text_at(const GPtrArray *texts, size_t index)
{
    return index < texts->len ? texts->pdata[index] : NULL;
}

static hitmap_line wrap_line(const HmLine *line, const HmSource *source)
{
    hitmap_access *accesses = g_new(hitmap_access, line->uses->len);
    for (size_t i = 0; i < line->uses->len; i++)
        accesses[i] = (hitmap_access){hm_line_use(line, i), source};
    return (hitmap_line){line, source, accesses};
}

hitmap_profile *hitmap_profile_open(const char *path, const hitmap_options *options, hitmap_error **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(HmLayout) tables = NULL;
    HmAnalysisOptions analysis;
    HmProfile *opened = hm_api_analysis_options(options, &analysis, &tables, &failure)
                            ? hm_profile_open(path, &analysis, &failure)
                            : NULL;
    if (!opened)
        return hm_api_fail(error, failure);
    hitmap_profile *profile = g_new(hitmap_profile, 1);
    *profile = (hitmap_profile){opened, g_steal_pointer(&tables), g_new(hitmap_line, opened->lines->len)};
    for (size_t i = 0; i < opened->lines->len; i++)
        profile->lines[i] = wrap_line(opened->lines->pdata[i], opened->traits);
    return profile;
}

void hitmap_profile_free(hitmap_profile *profile)
{
    if (!profile)
        return;
    for (size_t i = 0; i < profile->profile->lines->len; i++)
        g_free(profile->lines[i].accesses);
    g_free(profile->lines);
    hm_profile_free(profile->profile);
    hm_layout_free(profile->tables);
    g_free(profile);
}

const char *hitmap_profile_source(const hitmap_profile *profile)
{
    return profile->profile->source;
}

const char *hitmap_profile_evidence(const hitmap_profile *profile)
{
    return profile->profile->traits->evidence;
}

const char *hitmap_profile_share_of(const hitmap_profile *profile)
{
    return profile->profile->traits->share_of;
}

const char *hitmap_profile_count_unit(const hitmap_profile *profile)
{
    return profile->profile->traits->count_unit;
}

uint32_t hitmap_profile_line_size(const hitmap_profile *profile)
{
    return profile->profile->line_size;
}

bool hitmap_profile_complete(const hitmap_profile *profile)
{
    return profile->profile->complete;
}

bool hitmap_profile_inconclusive(const hitmap_profile *profile)
{
    return profile->profile->totals.inconclusive;
}

bool hitmap_profile_count(const hitmap_profile *profile, hitmap_count count, uint64_t *value)
{
    const HmTotals *totals = &profile->profile->totals;
    const HmModelFigures *model = profile->profile->model;
    switch (count) {
    case HITMAP_COUNT_SAMPLES:
        return give(!model, totals->samples, value);
    case HITMAP_COUNT_LOST:
        return give(true, totals->lost, value);
    case HITMAP_COUNT_THREADS:
        return give(true, totals->threads, value);
    case HITMAP_COUNT_CPUS:
        return give(totals->cpus || !totals->samples, totals->cpus, value);
    case HITMAP_COUNT_HITM:
        return give(profile->profile->traits->knows_hitm, totals->hitm, value);
    case HITMAP_COUNT_TRANSFERS_FALSE:
        return model && give(true, hm_coherence_transfers_false(&model->counts), value);
    case HITMAP_COUNT_TRANSFERS_TRUE:
        return model && give(true, model->counts.transfers_true, value);
    default:
        return false;
    }
}

const char *hitmap_profile_note(const hitmap_profile *profile, size_t index)
{
    return text_at(profile->profile->notes, index);
}

const hitmap_line *hitmap_profile_line(const hitmap_profile *profile, size_t index)
{
    return index < profile->profile->lines->len ? &profile->lines[index] : NULL;
}

const hitmap_field *hitmap_profile_field(const hitmap_profile *profile, size_t index)
{
    const GArray *fields = profile->profile->fields;
    return index < fields->len ? (const hitmap_field *)&g_array_index(fields, HmFieldTotal, index) : NULL;
}

const char *hitmap_line_title(const hitmap_line *line)
{
    return line->line->title;
}

uint64_t hitmap_line_address(const hitmap_line *line)
{
    return line->line->address;
}

uint32_t hitmap_line_pid(const hitmap_line *line)
{
    return line->line->pid;
}

const char *hitmap_line_verdict(const hitmap_line *line)
{
    return hm_sharing_name(line->line->sharing);
}

double hitmap_line_share(const hitmap_line *line)
{
    return line->line->share;
}

bool hitmap_line_count(const hitmap_line *line, hitmap_count count, uint64_t *value)
{
    switch (count) {
    case HITMAP_COUNT_SAMPLES:
        return give(!line->source->knows_transfers, line->line->samples, value);
    case HITMAP_COUNT_THREADS:
        return give(true, line->line->threads, value);
    case HITMAP_COUNT_CPUS:
        return give(line->line->cpus, line->line->cpus, value);
    case HITMAP_COUNT_HITM:
        return give(line->source->knows_hitm, line->line->hitm, value);
    case HITMAP_COUNT_TRANSFERS_FALSE:
        return give(line->source->knows_transfers, line->line->model.transfers_false, value);
    case HITMAP_COUNT_TRANSFERS_TRUE:
        return give(line->source->knows_transfers, line->line->model.transfers_true, value);
    default:
        return false;
    }
}

const char *hitmap_line_object(const hitmap_line *line, size_t index)
{
    return text_at(line->line->objects, index);
}

const char *hitmap_line_advice(const hitmap_line *line, size_t index)
{
    return text_at(line->line->advice, index);
}

const hitmap_access *hitmap_line_access(const hitmap_line *line, size_t index)
{
    return index < line->line->uses->len ? &line->accesses[index] : NULL;
}

unsigned hitmap_access_flags(const hitmap_access *access)
{
    const HmUse *use = access->use;
    return (use->flags & HM_READ ? HITMAP_ACCESS_READING : 0) |
           (use->flags & HM_WRITE ? HITMAP_ACCESS_WRITING : 0) |
           (use->flags & HM_ATOMIC ? HITMAP_ACCESS_ATOMIC : 0) | (use->approximate ? 0 : HITMAP_ACCESS_EXACT);
}

uint32_t hitmap_access_offset(const hitmap_access *access)
{
    return access->use->span.offset;
}

bool hitmap_access_size(const hitmap_access *access, uint32_t *bytes)
{
    if (access->use->size_known)
        *bytes = access->use->span.size;
    return access->use->size_known;
}

const char *hitmap_access_type(const hitmap_access *access)
{
    return access->use->name.type;
}

const char *hitmap_access_field(const hitmap_access *access)
{
    return access->use->name.path;
}

const char *hitmap_access_function(const hitmap_access *access)
{
    return access->use->function;
}

uint32_t hitmap_access_pid(const hitmap_access *access)
{
    return access->use->pid;
}

uint32_t hitmap_access_tid(const hitmap_access *access)
{
    return access->use->tid;
}

double hitmap_access_share(const hitmap_access *access)
{
    return access->use->share;
}

bool hitmap_access_count(const hitmap_access *access, hitmap_count count, uint64_t *value)
{
    const HmUse *use = access->use;
    switch (count) {
    case HITMAP_COUNT_SAMPLES:
        return give(!access->source->knows_transfers, use->samples, value);
    case HITMAP_COUNT_THREADS:
        return give(true, MAX(use->threads, 1), value);
    case HITMAP_COUNT_HITM:
        return give(access->source->knows_hitm, use->hitm, value);
    case HITMAP_COUNT_READS:
        return give(true, use->reads, value);
    case HITMAP_COUNT_WRITES:
        return give(true, use->writes, value);
    default:
        return false;
    }
}

static const HmFieldTotal *total_of(const hitmap_field *field)
{
    return (const HmFieldTotal *)field;
}

const char *hitmap_field_type(const hitmap_field *field)
{
    return total_of(field)->type;
}

const char *hitmap_field_name(const hitmap_field *field)
{
    return total_of(field)->field;
}

double hitmap_field_share(const hitmap_field *field)
{
    return total_of(field)->share;
}

double hitmap_field_contended_share(const hitmap_field *field)
{
    return total_of(field)->contended_share;
}
