/* Follows each path through the function, and tracks where its arguments and the block are copied to. */
#include "isa/wrappers.h"

#include "isa/instruction.h"

enum {
    MOST_STEPS = 2000,
    MOST_STEPS_ON_A_PATH = 100,
    SLOTS = 16,
    /* What a register or a slot holds: this, an argument's number plus one, or one of the next. */
    UNKNOWN = 0,
    BLOCK = HM_ARGUMENT_REGISTERS + 1,
    CONSTANT,
};

typedef struct {
    int64_t displacement;
    int8_t base;
    uint8_t value;
} Slot;

typedef struct {
    size_t at;
    unsigned steps;
    uint8_t size; /* what the allocator was given; UNKNOWN until the call */
    uint8_t registers[HM_MAX_REGISTERS];
    Slot slots[SLOTS]; /* of the frame. One that holds UNKNOWN is free. */
} Path;

typedef struct {
    const HmIsa *isa;
    const uint8_t *code;
    size_t size, call_end;
    int size_argument;
    unsigned steps;
    unsigned sizes; /* a bit for each thing that the allocator was given */
} Search;

static bool is_argument(uint8_t value)
{
    return value != UNKNOWN && value <= HM_ARGUMENT_REGISTERS;
}

/* NULL for what is not tracked. */
static uint8_t *slot_at(Path *path, const HmOperand *access, int64_t offset)
{
    if (!(access->flags & HM_IN_FRAME) || access->index != HM_NO_REGISTER)
        return NULL;
    Slot *unused = NULL, wanted = {access->displacement + offset, access->base, UNKNOWN};
    for (Slot *slot = path->slots; slot < path->slots + SLOTS; slot++) {
        if (slot->value == UNKNOWN)
            unused = slot;
        else if (slot->base == wanted.base && slot->displacement == wanted.displacement)
            return &slot->value;
    }
    if (!unused)
        return NULL;
    *unused = wanted;
    return &unused->value;
}

static uint8_t *place_of(Path *path, const HmInstruction *instruction, int end, int64_t offset)
{
    if (end == HM_MEMORY)
        return slot_at(path, &instruction->accesses[0], offset);
    return end >= 0 ? &path->registers[end] : NULL;
}

static uint8_t value_moved(Path *path, const HmInstruction *instruction, const HmMove *move)
{
    const uint8_t *source =
        move->kind == HM_MOVE_SUM ? NULL : place_of(path, instruction, move->from, move->offset);
    return source ? *source : move->from == HM_CONSTANT ? CONSTANT : UNKNOWN;
}

static bool follow_call(Search *search, Path *path)
{
    const HmIsa *isa = search->isa;
    bool allocates = path->at == search->call_end;
    if (allocates) {
        path->size = path->registers[isa->arguments[search->size_argument]];
        search->sizes |= 1U << path->size;
    }
    for (size_t i = 0; i < HM_ARGUMENT_REGISTERS; i++)
        path->registers[isa->arguments[i]] = UNKNOWN;
    path->registers[isa->result] = allocates ? BLOCK : UNKNOWN;
    return !allocates || is_argument(path->size);
}

/* False if the instruction uses the block, or keeps its address. */
static bool follow_data(Path *path, const HmInstruction *instruction)
{
    uint8_t values[HM_MAX_MOVES];
    for (int i = 0; i < instruction->move_count; i++)
        values[i] = value_moved(path, instruction, &instruction->moves[i]);
    for (int i = 0; i < (int)sizeof instruction->written * 8; i++) {
        if (instruction->bases & hm_register_bit(i) && path->registers[i] == BLOCK)
            return false;
        if (instruction->written & hm_register_bit(i))
            path->registers[i] = UNKNOWN;
    }
    uint8_t *stored =
        instruction->accesses[0].flags & HM_WRITE ? place_of(path, instruction, HM_MEMORY, 0) : NULL;
    if (stored)
        *stored = UNKNOWN;

    for (int i = 0; i < instruction->move_count; i++) {
        const HmMove *move = &instruction->moves[i];
        uint8_t *target = place_of(path, instruction, move->to, move->offset);
        if (!target && values[i] == BLOCK)
            return false;
        if (target && !(move->kind == HM_MOVE_CHOICE &&
                        (is_argument(*target) || *target == BLOCK || values[i] == CONSTANT)))
            *target = values[i];
    }
    return true;
}

static int follow(Search *search, Path path)
{
    const HmIsa *isa = search->isa;
    HmOutline outline;
    while (search->steps++ < MOST_STEPS && path.steps++ < MOST_STEPS_ON_A_PATH && path.at < search->size &&
           isa->outline(search->code + path.at, search->size - path.at, &outline)) {
        size_t start = path.at;
        path.at += outline.length;
        if (outline.flow == HM_FLOW_RETURN)
            return path.registers[isa->result] == BLOCK ? path.size - 1 : HM_NOT_A_WRAPPER;
        if (outline.flow == HM_FLOW_BRANCH) {
            int found = follow(search, path);
            if (found != HM_NOT_A_WRAPPER)
                return found;
        }
        if (outline.flow == HM_FLOW_BRANCH || outline.flow == HM_FLOW_JUMP) {
            path.at = outline.has_target ? start + outline.target : SIZE_MAX;
            continue;
        }
        HmInstruction instruction;
        isa->describe(search->code + start, search->size - start, &instruction);
        if (outline.flow == HM_FLOW_CALL ? !follow_call(search, &path) : !follow_data(&path, &instruction))
            break;
    }
    return HM_NOT_A_WRAPPER;
}

int hm_wrapped_argument(const HmIsa *isa, const uint8_t *code, size_t size, size_t call_end,
                        int size_argument)
{
    if (size_argument < 0 || size_argument >= HM_ARGUMENT_REGISTERS)
        return HM_NOT_A_WRAPPER;
    Search search = {
        .isa = isa, .code = code, .size = size, .call_end = call_end, .size_argument = size_argument};
    Path path = {0};
    for (size_t i = 0; i < HM_ARGUMENT_REGISTERS; i++)
        path.registers[isa->arguments[i]] = i + 1;
    int found = follow(&search, path);
    return search.sizes == 1U << CONSTANT ? HM_CHOOSES_THE_SIZE : found;
}
