#include "sources/model/assembly.h"

#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <string.h>

#include "base/order.h"

enum {
    LONGEST_FUNCTION = 1 << 20,
    LONGEST_STUB = 16, /* an entry of the procedure linkage table */
};

typedef struct {
    HmImage *image;
    ZydisDecoder decoder;
    GHashTable *store_hooks; /* the set of the addresses of their entries in the global offset table */
} Search;

typedef struct {
    uint64_t address;
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} Instruction;

/* A bit for each general register, and one for all the slots of the stack frame. */
typedef uint32_t Places;

enum {
    FRAME = 1 << 16
};

/* The places that may hold a pointer of each kind. */
typedef struct {
    Places to_stack, to_first; /* the second kind comes from the function's first argument */
} Pointers;

/* What the search needs of one instruction. */
typedef struct {
    uint64_t address;
    uint64_t jumps_to; /* or 0 */
    Places overwrites;
    Places from, to;    /* a pointer in the first may get into the second */
    Places stores_with; /* the registers in the address that it writes */
    bool stores, updates, is_atomic, calls_store_hook, returns;
    Pointers before;
} Step;

static bool is_store_hook(const char *name)
{
    return name && g_str_has_prefix(name, "__tsan_") && (strstr(name, "write") || strstr(name, "update"));
}

static void add_store_hooks(const Search *search, Elf_Scn *section, const GElf_Shdr *header)
{
    Elf *elf = search->image->file->elf;
    Elf_Scn *table = elf_getscn(elf, header->sh_link);
    Elf_Data *relocations = elf_getdata(section, NULL), *symbols = elf_getdata(table, NULL);
    GElf_Shdr table_header;
    GElf_Rela relocation;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &table_header))
        return;
    for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
        if (gelf_getsym(symbols, GELF_R_SYM(relocation.r_info), &symbol) &&
            is_store_hook(elf_strptr(elf, table_header.sh_link, symbol.st_name)))
            g_hash_table_add(search->store_hooks, GSIZE_TO_POINTER(relocation.r_offset));
}

static bool decode(const Search *search, const uint8_t *code, size_t size, uint64_t address,
                   Instruction *instruction)
{
    instruction->address = address;
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&search->decoder, code, size, &instruction->decoded, instruction->operands));
}

/* Of a direct jump or call, or where an indirect one finds its own. 0 if a register decides it. */
static uint64_t target_of(const Instruction *instruction)
{
    ZyanU64 target;
    return ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->decoded, instruction->operands,
                                                 instruction->address, &target))
               ? target
               : 0;
}

static bool may_call_store_hook(const Search *search, const Instruction *call)
{
    uint64_t target = target_of(call);
    if (call->operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
        return !target || g_hash_table_contains(search->store_hooks, GSIZE_TO_POINTER(target));
    uint8_t stub[LONGEST_STUB];
    size_t size = hm_image_read(search->image, target, stub, sizeof stub);
    Instruction jump;
    for (size_t at = 0; decode(search, stub + at, size - at, target + at, &jump); at += jump.decoded.length)
        if (jump.decoded.mnemonic == ZYDIS_MNEMONIC_JMP)
            return g_hash_table_contains(search->store_hooks, GSIZE_TO_POINTER(target_of(&jump)));
    return false;
}

static Places place_of(ZydisRegister name)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? 1U << ZydisRegisterGetId(whole) : 0;
}

static bool is_in_frame(const ZydisDecodedOperandMem *memory)
{
    return memory->base == ZYDIS_REGISTER_RSP ||
           (memory->base == ZYDIS_REGISTER_RBP && memory->disp.value < 0);
}

static Places places_of(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? place_of(operand->reg.value) : 0;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN)
        return place_of(operand->mem.base) | place_of(operand->mem.index);
    return is_in_frame(&operand->mem) ? FRAME : 0;
}

/* A fence is often written as an atomic update of the top of the stack, so the frame is left out here too. */
static void describe_store(Step *step, const ZydisDecodedInstruction *decoded,
                           const ZydisDecodedOperand *operand)
{
    if (operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.base == ZYDIS_REGISTER_RSP)
        return;
    step->is_atomic = decoded->attributes & ZYDIS_ATTRIB_HAS_LOCK || decoded->mnemonic == ZYDIS_MNEMONIC_XCHG;
    step->stores = !is_in_frame(&operand->mem);
    step->stores_with = place_of(operand->mem.base) | place_of(operand->mem.index);
    step->updates = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static Step describe(const Search *search, const Instruction *instruction)
{
    const ZydisDecodedInstruction *decoded = &instruction->decoded;
    const ZydisDecodedOperand *operands = instruction->operands;
    Step step = {.address = instruction->address, .returns = decoded->mnemonic == ZYDIS_MNEMONIC_RET};
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL) {
        step.calls_store_hook = may_call_store_hook(search, instruction);
        /* memset and memcpy return their first argument, as does a function that returns a struct. */
        step.from = place_of(ZYDIS_REGISTER_RDI);
        step.to = place_of(ZYDIS_REGISTER_RAX);
        step.overwrites = step.from | step.to;
        return step;
    }
    if (decoded->meta.branch_type && decoded->raw.imm[0].is_relative)
        step.jumps_to = target_of(instruction);
    for (const ZydisDecodedOperand *operand = operands; operand < operands + decoded->operand_count_visible;
         operand++) {
        bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
        step.from |= operand->actions != ZYDIS_OPERAND_ACTION_WRITE ? places_of(operand) : 0;
        step.to |= is_written ? places_of(operand) : 0;
        if (is_written && operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            describe_store(&step, decoded, operand);
    }
    step.overwrites = step.to & ~(FRAME | place_of(ZYDIS_REGISTER_RSP));
    return step;
}

static Places carry(const Step *step, Places holders)
{
    return (holders & ~step->overwrites) | (holders & step->from ? step->to : 0);
}

/* Returns whether that told the step anything new. */
static bool pass_on(Pointers pointers, Step *step)
{
    bool is_new = pointers.to_stack & ~step->before.to_stack || pointers.to_first & ~step->before.to_first;
    step->before.to_stack |= pointers.to_stack;
    step->before.to_first |= pointers.to_first;
    return is_new;
}

/* Every instruction is taken to lead to the next, since the targets of a switch's jump are not known. */
static void follow_pointers(GArray *steps)
{
    Step *first = (Step *)steps->data;
    for (bool goes_on = true; goes_on;) {
        goes_on = false;
        Pointers pointers = {place_of(ZYDIS_REGISTER_RSP), place_of(ZYDIS_REGISTER_RDI)};
        for (Step *step = first; step < first + steps->len; step++) {
            pass_on(pointers, step);
            pointers = (Pointers){carry(step, step->before.to_stack), carry(step, step->before.to_first)};
            Step *target = (Step *)hm_last_starting_by(steps, step->jumps_to);
            goes_on |= target && pass_on(pointers, target);
        }
    }
}

/* A function that returns a struct is given its address first, and hands the same address back. */
static bool may_return_struct(const GArray *steps)
{
    for (size_t i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        if (step->returns && step->before.to_first & place_of(ZYDIS_REGISTER_RAX))
            return true;
    }
    return false;
}

static bool has_unhooked_write(GArray *steps)
{
    follow_pointers(steps);
    bool owns_first = may_return_struct(steps);
    uint64_t last_hook = 0, last_store = 0;
    for (size_t i = 0; i < steps->len; i++) {
        const Step *step = &g_array_index(steps, Step, i);
        Places own = step->before.to_stack | (owns_first ? step->before.to_first : 0);
        bool may_be_shared = step->stores && !(step->stores_with & own);
        last_hook = step->calls_store_hook ? step->address : last_hook;
        last_store = may_be_shared ? step->address : last_store;
        bool ends_bare_loop = step->jumps_to >= g_array_index(steps, Step, 0).address &&
                              last_store >= step->jumps_to && last_hook < step->jumps_to;
        if (step->is_atomic || (may_be_shared && step->updates) || ends_bare_loop)
            return true;
    }
    return false;
}

static void search_function(const Search *search, HmSymbol function, GPtrArray *names)
{
    g_autofree uint8_t *code = g_malloc(MIN(function.size, LONGEST_FUNCTION));
    size_t size = hm_image_read(search->image, function.address, code, MIN(function.size, LONGEST_FUNCTION));
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    Instruction instruction;
    for (size_t at = 0;
         at < size && decode(search, code + at, size - at, function.address + at, &instruction);
         at += instruction.decoded.length) {
        Step step = describe(search, &instruction);
        g_array_append_val(steps, step);
    }
    if (steps->len && has_unhooked_write(steps))
        g_ptr_array_add(names, function.name
                                   ? hm_demangle(function.name)
                                   : g_strdup_printf("the function at %#" PRIx64, function.address));
}

/* In a stripped binary only the unwind tables tell where functions begin. */
static void search_unnamed_functions(const Search *search, GPtrArray *names)
{
    const GArray *starts = search->image->unwind_starts;
    GElf_Shdr text;
    if (!hm_elf_file_section(search->image->file, ".text", &text))
        return;
    uint64_t text_end = text.sh_addr + text.sh_size;
    for (size_t i = 0; i < starts->len; i++) {
        uint64_t start = g_array_index(starts, uint64_t, i),
                 end = MIN(i + 1 < starts->len ? g_array_index(starts, uint64_t, i + 1) : text_end, text_end);
        /* The start-up code that follows the entry point has no entries of its own. */
        if (start >= text.sh_addr && start < end && start != search->image->file->header.e_entry &&
            !hm_symbols_at(search->image->functions, start))
            search_function(search, (HmSymbol){start, end - start, NULL}, names);
    }
}

void hm_find_unhooked_writes(HmImage *image, GPtrArray *functions)
{
    g_autoptr(GHashTable) store_hooks = g_hash_table_new(NULL, NULL);
    Search search = {.image = image, .store_hooks = store_hooks};
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(image->file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            add_store_hooks(&search, section, &header);

    const HmSymbols *symbols = hm_image_functions(image);
    for (size_t i = 0; i < hm_symbols_count(symbols); i++)
        search_function(&search, *hm_symbols_get(symbols, i), functions);
    search_unnamed_functions(&search, functions);
}
