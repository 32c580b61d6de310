/* Follows each path through the function, and tracks where its arguments and the block are copied to. */
#include "isa/x86_64_wrappers.h"

#include <Zydis/Zydis.h>
#include <glib.h>
#include <stdbool.h>

enum {
    MOST_STEPS = 2000,
    MOST_STEPS_ON_A_PATH = 100,
    REGISTERS = 16,
    SLOTS = 16,
    ARGUMENTS = 6,
    /* What a register or a slot holds: this, an argument's number plus one, or one of the next. */
    UNKNOWN = 0,
    BLOCK = ARGUMENTS + 1,
    CONSTANT,
};

static const ZydisRegister arguments[ARGUMENTS] = {ZYDIS_REGISTER_RDI, ZYDIS_REGISTER_RSI, ZYDIS_REGISTER_RDX,
                                                   ZYDIS_REGISTER_RCX, ZYDIS_REGISTER_R8,  ZYDIS_REGISTER_R9};

typedef struct {
    ZydisRegister base;
    int64_t displacement;
    uint8_t value;
} Slot;

typedef struct {
    size_t at;
    unsigned steps, slot_count;
    uint8_t size; /* what the allocator was given; UNKNOWN until the call */
    uint8_t registers[REGISTERS];
    Slot slots[SLOTS];
} Path;

typedef struct {
    ZydisDecoder decoder;
    const uint8_t *code;
    size_t size, call_end;
    int size_argument;
    unsigned steps;
    unsigned sizes; /* a bit for each thing that the allocator was given */
} Search;

static uint8_t *in_register(Path *path, ZydisRegister reg)
{
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    bool is_general = whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15;
    return is_general ? &path->registers[whole - ZYDIS_REGISTER_RAX] : NULL;
}

static bool is_argument(uint8_t value)
{
    return value != UNKNOWN && value <= ARGUMENTS;
}

static bool holds_block(Path *path, ZydisRegister reg)
{
    const uint8_t *value = in_register(path, reg);
    return value && *value == BLOCK;
}

/* NULL for what is not tracked. */
static uint8_t *place_of(Path *path, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return in_register(path, operand->reg.value);
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE ||
        operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN ||
        (operand->mem.base != ZYDIS_REGISTER_RSP &&
         (operand->mem.base != ZYDIS_REGISTER_RBP || operand->mem.disp.value >= 0)))
        return NULL;
    Slot *slot = path->slots;
    while (slot < path->slots + path->slot_count &&
           (slot->base != operand->mem.base || slot->displacement != operand->mem.disp.value))
        slot++;
    if (slot == path->slots + SLOTS)
        return NULL;
    if (slot == path->slots + path->slot_count)
        path->slots[path->slot_count++] = (Slot){operand->mem.base, operand->mem.disp.value, UNKNOWN};
    return &slot->value;
}

static bool follow_call(Search *search, Path *path)
{
    bool allocates = path->at == search->call_end;
    if (allocates) {
        path->size = *in_register(path, arguments[search->size_argument]);
        search->sizes |= 1U << path->size;
    }
    for (size_t i = 0; i < ARGUMENTS; i++)
        *in_register(path, arguments[i]) = UNKNOWN;
    *in_register(path, ZYDIS_REGISTER_RAX) = allocates ? BLOCK : UNKNOWN;
    return !allocates || is_argument(path->size);
}

/* False if the instruction uses the block, or keeps its address. */
static bool follow_data(Path *path, const ZydisDecodedInstruction *instruction,
                        const ZydisDecodedOperand *operands)
{
    bool is_choice = instruction->meta.category == ZYDIS_CATEGORY_CMOV;
    const uint8_t *source =
        instruction->mnemonic == ZYDIS_MNEMONIC_MOV || is_choice ? place_of(path, &operands[1]) : NULL;
    bool is_constant =
        instruction->mnemonic == ZYDIS_MNEMONIC_MOV && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    uint8_t copied = source ? *source : is_constant ? CONSTANT : UNKNOWN;
    for (size_t i = 0; i < instruction->operand_count && instruction->mnemonic != ZYDIS_MNEMONIC_NOP; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY && holds_block(path, operands[i].mem.base))
            return false;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (!(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        uint8_t *target = place_of(path, &operands[i]);
        if (!target && copied == BLOCK)
            return false;
        if (target && !(is_choice && (is_argument(*target) || *target == BLOCK || copied == CONSTANT)))
            *target = copied;
    }
    return true;
}

static int follow(Search *search, Path path)
{
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    while (search->steps++ < MOST_STEPS && path.steps++ < MOST_STEPS_ON_A_PATH && path.at < search->size &&
           ZYAN_SUCCESS(ZydisDecoderDecodeFull(&search->decoder, search->code + path.at,
                                               search->size - path.at, &instruction, operands))) {
        path.at += instruction.length;
        ZydisInstructionCategory category = instruction.meta.category;
        if (category == ZYDIS_CATEGORY_RET)
            return holds_block(&path, ZYDIS_REGISTER_RAX) ? path.size - 1 : HM_NOT_A_WRAPPER;
        if (category == ZYDIS_CATEGORY_COND_BR) {
            int found = follow(search, path);
            if (found != HM_NOT_A_WRAPPER)
                return found;
        }
        if (category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR)
            path.at =
                instruction.raw.imm[0].is_relative ? path.at + instruction.raw.imm[0].value.s : SIZE_MAX;
        else if (category == ZYDIS_CATEGORY_CALL ? !follow_call(search, &path)
                                                 : !follow_data(&path, &instruction, operands))
            break;
    }
    return HM_NOT_A_WRAPPER;
}

int hm_x86_64_wrapped_argument(const uint8_t *code, size_t size, size_t call_end, int size_argument)
{
    if (size_argument < 0 || size_argument >= ARGUMENTS)
        return HM_NOT_A_WRAPPER;
    Search search = {.code = code, .size = size, .call_end = call_end, .size_argument = size_argument};
    ZydisDecoderInit(&search.decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    Path path = {0};
    for (size_t i = 0; i < ARGUMENTS; i++)
        *in_register(&path, arguments[i]) = i + 1;
    int found = follow(&search, path);
    return search.sizes == 1U << CONSTANT ? HM_CHOOSES_THE_SIZE : found;
}
