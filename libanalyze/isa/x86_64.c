/* x86-64, through Zydis. Instructions cannot be decoded backwards, so the code is swept from before the stop.
 */
#include <Zydis/Zydis.h>
#include <elf.h>
#include <glib.h>

#include "isa/isa.h"

enum {
    MAX_INSTRUCTIONS = HM_CODE_BEFORE + HM_CODE_AFTER,
    LOOK_BACK = 6,        /* instructions */
    FENCE_LOOK_BACK = 24, /* unoptimised code puts many between a store and its fence */
    LOOK_AHEAD = 4,
    RESYNC_BYTES =
        32, /* a sweep that begins inside an instruction has almost surely fallen into step by then */
    NO_INSTRUCTION = -1,
    NO_TARGET = INT32_MIN,
};

typedef struct {
    int32_t start, end; /* bytes from the stop */
    int32_t target;     /* of a direct jump, likewise */
    ZydisInstructionCategory category;
} Outline;

typedef struct {
    ZydisDecoder decoder;
    const HmCodeBytes *code;
    Outline outlines[MAX_INSTRUCTIONS];
    int count;
    int at_stop; /* index of the instruction at the stop */
} Sweep;

typedef struct {
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    const Outline *outline;
    bool trapped;
} Instruction;

/* perf_event numbers them ax, bx, cx, dx, si, di, bp, sp, and r8 to r15 from 16. */
#define REGISTER_MASK 0xff00ffULL
enum {
    BP = 6,
    SP = 7
};

static int8_t register_index(ZydisRegister reg)
{
    static const int8_t in_perf_order[] = {0, 2, 3, 1, SP, BP, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15)
        return HM_NO_REGISTER;
    return in_perf_order[whole - ZYDIS_REGISTER_RAX];
}

static uint32_t register_bit(int8_t index)
{
    return index >= 0 ? 1U << index : 0;
}

/* Outlines the instructions from `offset` on. True if one of them begins exactly at the stop. */
static bool sweep_from(Sweep *sweep, size_t offset)
{
    const HmCodeBytes *code = sweep->code;
    sweep->count = 0;
    sweep->at_stop = NO_INSTRUCTION;
    ZydisDecodedInstruction decoded;
    while (sweep->count < MAX_INSTRUCTIONS && offset < code->size &&
           (offset <= code->stop || sweep->at_stop != NO_INSTRUCTION) &&
           ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&sweep->decoder, NULL, code->bytes + offset,
                                                      code->size - offset, &decoded))) {
        if (offset == code->stop)
            sweep->at_stop = sweep->count;
        Outline *outline = &sweep->outlines[sweep->count++];
        outline->start = (int32_t)offset - (int32_t)code->stop;
        outline->end = outline->start + decoded.length;
        outline->category = decoded.meta.category;
        bool jumps = decoded.raw.imm[0].is_relative && decoded.meta.category != ZYDIS_CATEGORY_CALL;
        outline->target = jumps ? (int32_t)(outline->end + decoded.raw.imm[0].value.s) : NO_TARGET;
        offset += decoded.length;
    }
    return sweep->at_stop != NO_INSTRUCTION;
}

static bool sweep_code(Sweep *sweep, const HmCodeBytes *code)
{
    ZydisDecoderInit(&sweep->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    sweep->code = code;
    if (code->starts_at_function && sweep_from(sweep, 0))
        return true;
    for (size_t offset = 0; offset + RESYNC_BYTES <= code->stop; offset++)
        if (sweep_from(sweep, offset))
            return true;
    return false;
}

static void decode_fully(const Sweep *sweep, int index, Instruction *instruction)
{
    instruction->outline = &sweep->outlines[index];
    instruction->trapped = false;
    size_t offset = sweep->code->stop + instruction->outline->start;
    ZydisDecoderDecodeFull(&sweep->decoder, sweep->code->bytes + offset, sweep->code->size - offset,
                           &instruction->decoded, instruction->operands);
}

/* Whether the next instruction in memory can run straight after this one. */
static bool falls_through(const Outline *outline)
{
    return outline->category != ZYDIS_CATEGORY_UNCOND_BR && outline->category != ZYDIS_CATEGORY_RET &&
           outline->category != ZYDIS_CATEGORY_CALL && outline->category != ZYDIS_CATEGORY_SYSCALL;
}

/* The instruction that most likely ran before `index`: the jump that closes a loop, else the one above. */
static int predecessor(const Sweep *sweep, int index)
{
    int jump = NO_INSTRUCTION;
    for (int i = 0; i < sweep->count; i++)
        if (sweep->outlines[i].target == sweep->outlines[index].start)
            jump = i;
    if (jump >= index)
        return jump;
    if (index > 0 && sweep->outlines[index - 1].category == ZYDIS_CATEGORY_CALL)
        return NO_INSTRUCTION;
    return index > 0 && falls_through(&sweep->outlines[index - 1]) ? index - 1 : jump;
}

static uint32_t registers_written(const Instruction *instruction)
{
    uint32_t written = 0;
    for (int i = 0; i < instruction->decoded.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
            operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            written |= register_bit(register_index(operand->reg.value));
    }
    return written;
}

static bool is_atomic(const Instruction *instruction)
{
    const ZydisDecodedOperand *operands = instruction->operands;
    return instruction->decoded.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
           (instruction->decoded.mnemonic == ZYDIS_MNEMONIC_XCHG &&
            (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY || operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY));
}

static bool drains_stores(const Instruction *instruction)
{
    return is_atomic(instruction) || instruction->decoded.mnemonic == ZYDIS_MNEMONIC_MFENCE;
}

static bool is_string(const Instruction *instruction)
{
    return instruction->decoded.meta.category == ZYDIS_CATEGORY_STRINGOP;
}

static bool is_masked(const Instruction *instruction)
{
    switch (instruction->decoded.mnemonic) {
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return true;
    default:
        return instruction->decoded.avx.mask.reg > ZYDIS_REGISTER_K0;
    }
}

/* perf_event does not give the segment's base, so only a watchpoint can place such an access. */
static bool is_thread_local(const ZydisDecodedOperand *operand)
{
    return operand->mem.segment == ZYDIS_REGISTER_FS || operand->mem.segment == ZYDIS_REGISTER_GS;
}

/* Leaves out operands that only look like accesses, and the stack traffic of push, pop, call and return. */
static bool touches_data(const Instruction *instruction, const ZydisDecodedOperand *operand)
{
    ZydisInstructionCategory category = instruction->decoded.meta.category;
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ||
        category == ZYDIS_CATEGORY_NOP || category == ZYDIS_CATEGORY_WIDENOP ||
        category == ZYDIS_CATEGORY_PREFETCH)
        return false;
    if (is_thread_local(operand) && !instruction->trapped)
        return false;
    return operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN || register_index(operand->mem.base) != SP;
}

static HmOperand describe(const Instruction *instruction, const ZydisDecodedOperand *operand,
                          uint32_t changed)
{
    HmOperand result = {
        .displacement = operand->mem.disp.value,
        .instruction = instruction->outline->start,
        .size = is_string(instruction) ? 0 : operand->size / 8,
        .flags = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ? HM_READ : 0) |
                 (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE ? HM_WRITE : 0) |
                 (is_atomic(instruction) ? HM_ATOMIC : 0) | (is_masked(instruction) ? HM_MASKED : 0),
        .base = register_index(operand->mem.base),
        .index = register_index(operand->mem.index),
        .scale = operand->mem.scale,
        .wraps_at_32_bits = instruction->decoded.address_width == 32,
    };
    if (operand->mem.base == ZYDIS_REGISTER_RIP) {
        result.base = HM_STOP_ADDRESS;
        result.displacement += instruction->outline->end;
    }
    if (result.base == SP || (result.base == BP && result.displacement < 0))
        result.flags |= HM_IN_FRAME;

    if (is_string(instruction) && instruction->outline->end == 0)
        result.displacement -= operand->size / 8; /* it left its register just past the last element */
    else if (changed & (register_bit(result.base) | register_bit(result.index)))
        result.flags |= HM_UNPLACED;
    if (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM || is_thread_local(operand))
        result.flags |= HM_UNPLACED;
    return result;
}

/*
 * Adds the accesses of an instruction, given the registers that differ between it and the stop.
 * Reads get `read_role` and stores `store_role`.
 */
static void add_accesses(HmSite *site, const Instruction *instruction, uint32_t changed, HmRole read_role,
                         HmRole store_role)
{
    for (int i = 0; i < instruction->decoded.operand_count && site->count < HM_MAX_ACCESSES; i++) {
        if (!touches_data(instruction, &instruction->operands[i]))
            continue;
        HmOperand operand = describe(instruction, &instruction->operands[i], changed);
        operand.role = operand.flags & HM_WRITE && !(operand.flags & HM_ATOMIC) ? store_role : read_role;
        if (operand.flags & HM_IN_FRAME && operand.role != HM_ROLE_STALLED)
            continue;
        uint32_t at = site->count++;
        for (; at > 0 && site->operands[at - 1].role > operand.role; at--)
            site->operands[at] = site->operands[at - 1];
        site->operands[at] = operand;
    }
}

static void look_back(const Sweep *sweep, HmSite *site)
{
    Instruction instruction;
    int index = predecessor(sweep, sweep->at_stop);
    if (sweep->at_stop > 0 && index != sweep->at_stop - 1) {
        /* Nothing is as likely to have stalled as a fence, even where a loop begins after it. */
        decode_fully(sweep, sweep->at_stop - 1, &instruction);
        if (drains_stores(&instruction))
            index = sweep->at_stop - 1;
    }

    uint32_t changed = 0;
    bool stalled = true, fenced = false;
    for (int steps = 0; index != NO_INSTRUCTION && steps < (fenced ? FENCE_LOOK_BACK : LOOK_BACK); steps++) {
        decode_fully(sweep, index, &instruction);
        changed |= registers_written(&instruction);
        if (stalled)
            add_accesses(site, &instruction, changed, HM_ROLE_STALLED, HM_ROLE_STALLED);
        else
            add_accesses(site, &instruction, changed, HM_ROLE_NEARBY,
                         fenced ? HM_ROLE_UNFENCED : HM_ROLE_NEARBY);
        if (drains_stores(&instruction))
            fenced = stalled;
        /* A comparison and its branch retire as one, so the comparison's stall shows after the branch. */
        stalled = steps == 0 && instruction.outline->category == ZYDIS_CATEGORY_COND_BR;
        if (index == sweep->at_stop)
            break;
        index = predecessor(sweep, index);
        if (index == sweep->at_stop && !stalled)
            break;
    }
}

static void look_ahead(const Sweep *sweep, HmSite *site)
{
    uint32_t changed = 0;
    for (int index = sweep->at_stop; index < MIN(sweep->count, sweep->at_stop + LOOK_AHEAD); index++) {
        Instruction instruction;
        decode_fully(sweep, index, &instruction);
        bool first = index == sweep->at_stop;
        if (first && is_string(&instruction))
            add_accesses(site, &instruction, 0, HM_ROLE_STALLED, HM_ROLE_STALLED);
        else
            add_accesses(site, &instruction, changed, HM_ROLE_NEARBY,
                         first ? HM_ROLE_PENDING : HM_ROLE_NEARBY);
        changed |= registers_written(&instruction);
        if (!falls_through(instruction.outline) || instruction.outline->category == ZYDIS_CATEGORY_COND_BR)
            break;
    }
}

/* The trap comes after the access, except that a repeated string instruction is interrupted in its course. */
static void find_trapped(const Sweep *sweep, HmSite *site)
{
    Instruction instruction;
    if (sweep->at_stop > 0 && falls_through(&sweep->outlines[sweep->at_stop - 1])) {
        decode_fully(sweep, sweep->at_stop - 1, &instruction);
        instruction.trapped = true;
        add_accesses(site, &instruction, registers_written(&instruction), HM_ROLE_STALLED, HM_ROLE_STALLED);
    }
    decode_fully(sweep, sweep->at_stop, &instruction);
    if (is_string(&instruction))
        add_accesses(site, &instruction, 0, HM_ROLE_STALLED, HM_ROLE_STALLED);
}

static void find_stores_before_call(const Sweep *sweep, HmSite *site)
{
    int index = sweep->at_stop - 1;
    if (index < 0 || sweep->outlines[index].category != ZYDIS_CATEGORY_CALL)
        return;
    for (int steps = 0; steps < FENCE_LOOK_BACK && (index = predecessor(sweep, index)) != NO_INSTRUCTION;
         steps++) {
        Instruction instruction;
        decode_fully(sweep, index, &instruction);
        add_accesses(site, &instruction, UINT32_MAX, HM_ROLE_NEARBY, HM_ROLE_UNFENCED);
    }
    while (site->count && site->operands[site->count - 1].role != HM_ROLE_UNFENCED)
        site->count--;
}

/* The instruction before `index` when the code first gets there. */
static int first_predecessor(const Sweep *sweep, int index)
{
    int above = index - 1;
    while (above >= 0 && (sweep->outlines[above].category == ZYDIS_CATEGORY_NOP ||
                          sweep->outlines[above].category == ZYDIS_CATEGORY_WIDENOP))
        above--;
    if (above < 0)
        return NO_INSTRUCTION;
    if (falls_through(&sweep->outlines[above]) || sweep->outlines[above].category == ZYDIS_CATEGORY_CALL)
        return above;
    for (int i = above; i >= 0; i--)
        if (sweep->outlines[i].target == sweep->outlines[index].start)
            return i;
    /* A loop may be entered by a jump to its test, below. */
    return sweep->outlines[above].target > sweep->outlines[index].start ? above : NO_INSTRUCTION;
}

/* Whether the innermost loop around `last` holds `first` too. */
static bool are_in_one_loop(const Sweep *sweep, int first, int last)
{
    for (int i = last; i < sweep->count; i++)
        if (sweep->outlines[i].target != NO_TARGET &&
            sweep->outlines[i].target <= sweep->outlines[last].start)
            return sweep->outlines[i].target <= sweep->outlines[first].start;
    return false;
}

/* Compilers often compute a field's address ahead of its use. Its offset is then not in the access itself. */
static void trace_base(const Sweep *sweep, HmOperand *operand)
{
    int access = 0;
    while (sweep->outlines[access].start != operand->instruction)
        access++;
    int8_t base = operand->first_base = operand->base;
    int64_t displacement = operand->whole_displacement = operand->displacement;
    bool may_be_stride = false;
    for (int index = access; base >= 0 && (index = first_predecessor(sweep, index)) != NO_INSTRUCTION;) {
        Instruction instruction;
        decode_fully(sweep, index, &instruction);
        if (!(registers_written(&instruction) & register_bit(base)))
            continue;
        ZydisMnemonic mnemonic = instruction.decoded.mnemonic;
        const ZydisDecodedOperand *source = &instruction.operands[1];
        if (mnemonic == ZYDIS_MNEMONIC_ADD && source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            displacement += source->imm.value.s;
            may_be_stride = are_in_one_loop(sweep, index, access);
        } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
            int8_t from = register_index(source->mem.base);
            displacement += source->mem.disp.value;
            may_be_stride = from == base && are_in_one_loop(sweep, index, access);
            base = from;
        } else if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_REGISTER) {
            base = register_index(source->reg.value);
        } else {
            /* A register that each round of a loop sets afresh was not stepping through an array. */
            if (may_be_stride && are_in_one_loop(sweep, index, access)) {
                operand->first_base = base;
                operand->whole_displacement = displacement;
            }
            return;
        }
        if (base < 0 || base == SP || (base == BP && displacement < 0))
            return;
        if (!may_be_stride && displacement != operand->whole_displacement) {
            operand->first_base = base;
            operand->whole_displacement = displacement;
        }
    }
}

static bool decode(const HmCodeBytes *code, HmStop stop, HmSite *site)
{
    site->count = 0;
    Sweep sweep;
    if (!sweep_code(&sweep, code))
        return false;

    if (stop == HM_STOP_SAMPLE) {
        look_back(&sweep, site);
        look_ahead(&sweep, site);
    } else if (stop == HM_STOP_TRAP) {
        find_trapped(&sweep, site);
    } else if (stop == HM_STOP_RETURN) {
        find_stores_before_call(&sweep, site);
    } else {
        Instruction instruction;
        decode_fully(&sweep, sweep.at_stop, &instruction);
        add_accesses(site, &instruction, 0, HM_ROLE_STALLED, HM_ROLE_STALLED);
    }
    for (uint32_t i = 0; i < site->count; i++)
        trace_base(&sweep, &site->operands[i]);
    return true;
}

static const char *const register_names[] = {"rax", "rbx", "rcx", "rdx", "rsi", "rdi", "rbp", "rsp",
                                             "r8",  "r9",  "r10", "r11", "r12", "r13", "r14", "r15"};

const HmIsa hm_isa_x86_64 = {.elf_machine = EM_X86_64,
                             .register_mask = REGISTER_MASK,
                             .stack_pointer = SP,
                             .frame_pointer = BP,
                             .register_names = register_names,
                             .decode = decode};
