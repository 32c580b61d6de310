#include "capture/sites.h"

#include "capture/procfs.h"
#include "elf/source_lines.h"

typedef struct {
    bool tried, decoded;
    HmSite site;
    uint32_t code[HM_MAX_ACCESSES]; /* of each operand's instruction */
} Decoded;

struct HmSites {
    HmJournal *journal;
    HmBinaries *binaries;
    const HmIsa *isa;
    HmMap *decoded;  /* binary, kind of stop and link-time address to Decoded */
    HmMap *code_ids; /* binary and address to uint32_t */
    Decoded volatile_code;
};

/* An instruction's address, and the code that it is in. */
typedef struct {
    uint32_t pid;
    const HmMapping *mapping; /* NULL when none is known */
    HmImage *image;           /* NULL when no file holds it */
    uint32_t binary;
    uint64_t address; /* link-time, with an image */
} Location;

HmSites *hm_sites_new(HmJournal *journal, HmBinaries *binaries, const HmIsa *isa)
{
    HmSites *sites = g_new(HmSites, 1);
    *sites = (HmSites){.journal = journal,
                       .binaries = binaries,
                       .isa = isa,
                       .decoded = hm_map_new(sizeof(Decoded), NULL),
                       .code_ids = hm_map_new(sizeof(uint32_t), NULL)};
    return sites;
}

void hm_sites_free(HmSites *sites)
{
    hm_map_free(sites->decoded);
    hm_map_free(sites->code_ids);
    g_free(sites);
}

static const HmIntervals *mappings_of(const HmSites *sites, const HmRecord *record)
{
    return hm_program_process(sites->journal->program, record->pid)->mappings;
}

static Location locate(const HmSites *sites, const HmRecord *record)
{
    Location at = {.pid = record->pid,
                   .mapping = hm_intervals_at(mappings_of(sites, record), record->sample.ip),
                   .address = record->sample.ip};
    if (at.mapping && at.mapping->binary) {
        at.binary = at.mapping->binary->id;
        at.image = hm_binaries_image(sites->binaries, at.binary);
        at.address -= at.mapping->bias;
    }
    return at;
}

static uint32_t code_id(HmSites *sites, const Location *near, int32_t distance)
{
    uint64_t address = near->address + distance;
    uint32_t *id = hm_map_get(sites->code_ids, (HmKey){near->binary, address});
    if (!*id) {
        *id = hm_map_size(sites->code_ids);
        HmSymbol function = {0};
        if (near->image)
            hm_image_function(near->image, address, &function);
        hm_journal_add(sites->journal,
                       &(HmEvent){.kind = HM_EVENT_CODE,
                                  .code = {*id, near->binary, address, function.address, function.name}});
    }
    return *id;
}

static bool decode(const HmSites *sites, const Location *at, HmStop stop, HmSite *site)
{
    uint8_t bytes[HM_CODE_BEFORE + HM_CODE_AFTER];
    HmCodeBytes code = {.bytes = bytes, .stop = HM_CODE_BEFORE};
    HmSymbol function;
    if (at->image) {
        if (hm_image_function(at->image, at->address, &function) &&
            at->address - function.address <= code.stop) {
            code.stop = at->address - function.address;
            code.starts_at_function = true;
        }
        code.size = hm_image_read(at->image, at->address - code.stop, bytes, code.stop + HM_CODE_AFTER);
    } else if (at->mapping) {
        if (at->address - at->mapping->start <= code.stop) {
            code.stop = at->address - at->mapping->start;
            code.starts_at_function = true;
        }
        ssize_t size = hm_proc_read(at->pid, at->address - code.stop, bytes, code.stop + HM_CODE_AFTER);
        code.size = MAX(size, 0);
    }
    return code.size > code.stop && sites->isa->decode(&code, stop, site);
}

static const Decoded *decoded_at(HmSites *sites, const HmRecord *record, const Location *at, HmStop stop)
{
    /* Code without a file is generated code, which may differ the next time. */
    Decoded *decoded = &sites->volatile_code;
    if (at->image && record->sample.has_registers)
        decoded = hm_map_get(sites->decoded, (HmKey){(uint64_t)at->binary << 32 | stop, at->address});
    else
        *decoded = (Decoded){0};
    if (!decoded->tried) {
        decoded->tried = true;
        decoded->decoded = record->sample.has_registers && decode(sites, at, stop, &decoded->site);
        for (uint32_t i = 0; i < decoded->site.count; i++)
            decoded->code[i] = code_id(sites, at, decoded->site.operands[i].instruction);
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
    Location at = locate(sites, record);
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
        Location at = locate(sites, &caller);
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
    Location at = locate(sites, record);
    const Decoded *decoded = decoded_at(sites, record, &at, HM_STOP_TRAP);
    HmAccess access;
    const HmOperand *operand =
        hm_site_explain_trap(&decoded->site, record->sample.ip, &record->sample.registers, watch, &access);
    access.code = operand ? decoded->code[operand - decoded->site.operands] : code_id(sites, &at, 0);
    return access;
}

bool hm_sites_explain_probe(HmSites *sites, const HmRecord *record, HmAccess *access)
{
    Location at = locate(sites, record);
    const Decoded *decoded = decoded_at(sites, record, &at, HM_STOP_PROBE);
    if (decoded->site.count)
        *access = access_of(sites, record, decoded, 0);
    return decoded->site.count && !(access->flags & HM_UNPLACED);
}

void hm_sites_record_source_lines(HmSites *sites)
{
    uint32_t count = hm_binaries_count(sites->binaries);
    typedef struct {
        bool tried;
        HmSourceLines *lines;
    } Opened;
    g_autofree Opened *opened = g_new0(Opened, count + 1);

    for (size_t i = 0; i < hm_map_size(sites->code_ids); i++) {
        HmKey key = hm_map_key(sites->code_ids, i);
        Opened *binary = &opened[key.high];
        if (key.high && !binary->tried)
            *binary =
                (Opened){true, hm_source_lines_open(hm_binaries_image(sites->binaries, key.high)->file)};
        HmEvent event = {.kind = HM_EVENT_SOURCE_LINE, .source_line.code = i + 1};
        if (binary->lines &&
            hm_source_lines_find(binary->lines, key.low, &event.source_line.file, &event.source_line.line))
            hm_journal_add(sites->journal, &event);
    }
    for (uint32_t id = 1; id <= count; id++)
        hm_source_lines_free(opened[id].lines);
}
