#include "capture/sites.h"

#include "capture/procfs.h"

typedef struct {
    bool tried, decoded;
    HmSite site;
    uint32_t code[HM_MAX_ACCESSES]; /* of each operand's instruction */
} Decoded;

struct HmSites {
    HmJournal *journal;
    HmImages *images;
    const HmIsa *isa;
    HmMap *decoded; /* binary, kind of stop and link-time address to Decoded */
    Decoded volatile_code;
};

HmSites *hm_sites_new(HmJournal *journal, HmImages *images, const HmIsa *isa)
{
    HmSites *sites = g_new(HmSites, 1);
    *sites = (HmSites){
        .journal = journal, .images = images, .isa = isa, .decoded = hm_map_new(sizeof(Decoded), NULL)};
    return sites;
}

void hm_sites_free(HmSites *sites)
{
    hm_map_free(sites->decoded);
    g_free(sites);
}

static const HmIntervals *mappings_of(const HmSites *sites, const HmRecord *record)
{
    return hm_program_process(sites->journal->program, record->pid)->mappings;
}

static HmLocation locate(const HmSites *sites, const HmRecord *record)
{
    return hm_images_locate(sites->images, hm_program_process(sites->journal->program, record->pid),
                            record->sample.ip);
}

/* Code that no file holds is read from the process. */
static bool decode(const HmSites *sites, uint32_t pid, const HmLocation *at, HmStop stop, HmSite *site)
{
    if (at->image || !at->mapping)
        return hm_location_decode(at, stop, site);
    uint8_t bytes[HM_CODE_BEFORE + HM_CODE_AFTER];
    HmCodeBytes code = {.bytes = bytes, .stop = HM_CODE_BEFORE};
    if (at->address - at->mapping->start <= code.stop) {
        code.stop = at->address - at->mapping->start;
        code.starts_at_function = true;
    }
    ssize_t size = hm_proc_read(pid, at->address - code.stop, bytes, code.stop + HM_CODE_AFTER);
    code.size = MAX(size, 0);
    return code.size > code.stop && sites->isa->decode(&code, stop, site);
}

static const Decoded *decoded_at(HmSites *sites, const HmRecord *record, const HmLocation *at, HmStop stop)
{
    /* Code without a file is generated code, which may differ the next time. */
    Decoded *decoded = &sites->volatile_code;
    if (at->image && record->sample.has_registers)
        decoded = hm_map_get(sites->decoded, (HmKey){(uint64_t)at->binary << 32 | stop, at->address});
    else
        *decoded = (Decoded){0};
    if (!decoded->tried) {
        decoded->tried = true;
        decoded->decoded =
            record->sample.has_registers && decode(sites, record->pid, at, stop, &decoded->site);
        for (uint32_t i = 0; i < decoded->site.count; i++)
            decoded->code[i] = hm_images_operand(sites->images, at, &decoded->site.operands[i]);
    }
    return decoded;
}

/* A wrong guess at the path taken would make an address out of the program's data, so it must be mapped. */
static HmAccess access_of(const HmSites *sites, const HmRecord *record, const Decoded *decoded,
                          uint32_t index)
{
    const HmOperand *operand = &decoded->site.operands[index];
    HmAccess access = {hm_operand_address(operand, record->sample.ip, &record->sample.registers),
                       operand->size, operand->flags, operand->role, decoded->code[index]};
    if (access.flags & HM_UNPLACED || !hm_intervals_at(mappings_of(sites, record), access.address)) {
        access.address = 0;
        access.flags |= HM_UNPLACED;
    }
    return access;
}

bool hm_sites_explain_sample(HmSites *sites, const HmRecord *record, HmSampleEvent *sample,
                             uint64_t instructions[HM_MAX_ACCESSES])
{
    HmLocation at = locate(sites, record);
    const Decoded *decoded = decoded_at(sites, record, &at, HM_STOP_SAMPLE);
    sample->flags = decoded->decoded ? 0 : HM_SAMPLE_UNDECODED;
    sample->accesses.count = decoded->site.count;
    for (uint32_t i = 0; i < decoded->site.count; i++) {
        sample->accesses.items[i] = access_of(sites, record, decoded, i);
        instructions[i] = record->sample.ip + decoded->site.operands[i].instruction;
    }
    const HmOperand *first = &decoded->site.operands[0];
    bool stalled_on_unmapped = decoded->site.count && first->role == HM_ROLE_STALLED &&
                               sample->accesses.items[0].flags != first->flags;
    return at.mapping && !stalled_on_unmapped;
}

void hm_sites_find_callers_stores(HmSites *sites, const HmRecord *record, HmAccesses *stores,
                                  uint64_t instructions[HM_MAX_ACCESSES])
{
    enum {
        STACK_WORDS = 16
    };
    uint64_t stack[STACK_WORDS];
    ssize_t size = hm_proc_read(record->pid, record->sample.registers.value[sites->isa->stack_pointer], stack,
                                sizeof stack);
    stores->count = 0;
    HmRecord caller = *record;
    for (ssize_t i = 0; i < size / (ssize_t)sizeof stack[0]; i++) {
        caller.sample.ip = stack[i];
        HmLocation at = locate(sites, &caller);
        const Decoded *decoded = at.image ? decoded_at(sites, &caller, &at, HM_STOP_RETURN) : NULL;
        for (uint32_t j = 0; decoded && j < decoded->site.count && stores->count < HM_MAX_ACCESSES; j++) {
            instructions[stores->count] = stack[i] + decoded->site.operands[j].instruction;
            stores->items[stores->count++] = (HmAccess){
                .flags = HM_WRITE | HM_UNPLACED, .role = HM_ROLE_UNFENCED, .code = decoded->code[j]};
        }
    }
}

HmAccess hm_sites_explain_trap(HmSites *sites, const HmRecord *record, const HmWatchEvent *watch)
{
    HmLocation at = locate(sites, record);
    const Decoded *decoded = decoded_at(sites, record, &at, HM_STOP_TRAP);
    HmAccess access;
    const HmOperand *operand =
        hm_site_explain_trap(&decoded->site, record->sample.ip, &record->sample.registers, watch, &access);
    access.code =
        operand ? decoded->code[operand - decoded->site.operands] : hm_images_code(sites->images, &at, 0);
    return access;
}

bool hm_sites_explain_probe(HmSites *sites, const HmRecord *record, HmAccess *access)
{
    HmLocation at = locate(sites, record);
    const Decoded *decoded = decoded_at(sites, record, &at, HM_STOP_PROBE);
    if (decoded->site.count)
        *access = access_of(sites, record, decoded, 0);
    return decoded->site.count && !(access->flags & HM_UNPLACED);
}
