/* aarch64's loads and stores, but for those of SVE. */
#include "isa/aarch64.h"

enum {
    UPDATE = HM_READ | HM_WRITE | HM_ATOMIC,
    GRANULE = 16, /* the bytes that one memory tag covers */
    /* Where the register fields begin. */
    RT = 0,
    RN = 5,
    RT2 = 10,
    RS = 16,
};

/* As most groups encode it. */
typedef enum {
    PLAIN,
    POST_INDEX,
    OFFSET,
    PRE_INDEX,
} Indexing;

static int base_of(uint32_t word)
{
    return hm_a64_bits(word, RN + 4, RN);
}

static bool is_vector(uint32_t word)
{
    return hm_a64_bit(word, 26);
}

static bool is_load(uint32_t word)
{
    return hm_a64_bit(word, 22);
}

static unsigned size_field(uint32_t word)
{
    return hm_a64_bits(word, 31, 30);
}

static HmOperand *add_access(uint32_t word, HmInstruction *instruction, unsigned size, unsigned flags)
{
    return hm_a64_add_access(instruction, base_of(word), size, flags);
}

static void overwrite(uint32_t word, HmInstruction *instruction, int field)
{
    instruction->written |= hm_register_bit(hm_a64_general(word, field));
}

/* Between the register and the bytes at `offset` in the access. */
static void transfer(uint32_t word, HmInstruction *instruction, int field, unsigned offset)
{
    if (is_vector(word))
        return;
    if (instruction->accesses[0].flags & HM_READ) {
        overwrite(word, instruction, field);
        if (hm_a64_general(word, field) != HM_NO_REGISTER)
            hm_instruction_move(instruction, HM_MOVE_COPY, hm_a64_general(word, field), HM_MEMORY, offset);
    } else {
        hm_instruction_move(instruction, HM_MOVE_COPY, HM_MEMORY, hm_a64_source(word, field), offset);
    }
}

/* Call it last: it must know which registers are loaded. */
static void index_by(uint32_t word, HmInstruction *instruction, Indexing indexing, int64_t offset)
{
    if (indexing != POST_INDEX && instruction->access_count)
        instruction->accesses[0].displacement = offset;
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        hm_a64_add_step(instruction, base_of(word), offset);
}

static void exclusive(uint32_t word, HmInstruction *instruction)
{
    bool is_pair = hm_a64_bit(word, 21);
    add_access(word, instruction, 1U << (size_field(word) + is_pair),
               (is_load(word) ? HM_READ : HM_WRITE) | HM_ATOMIC | HM_EXCLUSIVE);
    overwrite(word, instruction, is_load(word) ? RT : RS);
    if (is_load(word) && is_pair)
        overwrite(word, instruction, RT2);
    instruction->drains_stores = !is_load(word) && hm_a64_bit(word, 15);
}

static void compare_and_swap(uint32_t word, HmInstruction *instruction)
{
    bool is_pair = !hm_a64_bit(word, 23);
    add_access(word, instruction, (is_pair ? 8U : 1U) << size_field(word), UPDATE);
    overwrite(word, instruction, RS);
    if (is_pair)
        overwrite(word | 1U << RS, instruction, RS);
    instruction->drains_stores = hm_a64_bit(word, 15);
}

static void acquire_or_release(uint32_t word, HmInstruction *instruction, bool loads)
{
    add_access(word, instruction, 1U << size_field(word), loads ? HM_READ : HM_WRITE);
    transfer(word, instruction, RT, 0);
    instruction->drains_stores = !loads;
}

static void ordered(uint32_t word, HmInstruction *instruction)
{
    acquire_or_release(word, instruction, is_load(word));
}

static void weak_acquire(uint32_t word, HmInstruction *instruction)
{
    acquire_or_release(word, instruction, true);
}

static void ordered_with_offset(uint32_t word, HmInstruction *instruction)
{
    acquire_or_release(word, instruction, hm_a64_bits(word, 23, 22) != 0);
    index_by(word, instruction, OFFSET, hm_a64_signed(word, 20, 12));
}

static void atomic_operation(uint32_t word, HmInstruction *instruction)
{
    add_access(word, instruction, 1U << size_field(word), UPDATE);
    overwrite(word, instruction, RT);
    instruction->drains_stores = hm_a64_bit(word, 22);
}

static void structures(uint32_t word, HmInstruction *instruction, unsigned size)
{
    add_access(word, instruction, size, is_load(word) ? HM_READ : HM_WRITE);
    if (hm_a64_bit(word, 23) && hm_a64_general(word, RS) == HM_NO_REGISTER)
        index_by(word, instruction, POST_INDEX, size);
    else if (hm_a64_bit(word, 23))
        instruction->written = hm_register_bit(base_of(word));
}

static void whole_vectors(uint32_t word, HmInstruction *instruction)
{
    static const uint8_t registers[16] = {[0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    structures(word, instruction, registers[hm_a64_bits(word, 15, 12)] * (hm_a64_bit(word, 30) ? 16 : 8));
}

static void lanes(uint32_t word, HmInstruction *instruction)
{
    enum {
        WORD_OR_DOUBLE = 2,
        REPLICATED = 3
    };
    unsigned registers = 2 * hm_a64_bit(word, 13) + hm_a64_bit(word, 21) + 1,
             scale = hm_a64_bits(word, 15, 14);
    if (scale == REPLICATED)
        scale = hm_a64_bits(word, 11, 10);
    else if (scale == WORD_OR_DOUBLE)
        scale += hm_a64_bit(word, 10);
    structures(word, instruction, registers << scale);
}

static void literal(uint32_t word, HmInstruction *instruction)
{
    unsigned size = 4U << (is_vector(word) ? size_field(word) : size_field(word) % 2);
    hm_a64_add_access(instruction, HM_STOP_ADDRESS, size, HM_READ);
    transfer(word, instruction, RT, 0);
    index_by(word, instruction, OFFSET, HM_A64_LENGTH * hm_a64_signed(word, 23, 5));
}

static void pair(uint32_t word, HmInstruction *instruction)
{
    bool sets_tag = !is_vector(word) && !is_load(word) && size_field(word) == 1;
    unsigned each =
        sets_tag ? GRANULE / 2 : 4U << (is_vector(word) ? size_field(word) : size_field(word) / 2);
    add_access(word, instruction, 2 * each, is_load(word) ? HM_READ : HM_WRITE);
    transfer(word, instruction, RT, 0);
    transfer(word, instruction, RT2, each);
    index_by(word, instruction, hm_a64_bits(word, 24, 23),
             hm_a64_signed(word, 21, 15) * (sets_tag ? GRANULE : each));
}

static HmOperand *single(uint32_t word, HmInstruction *instruction)
{
    bool is_wide_or_signed = hm_a64_bit(word, 23);
    bool loads = is_load(word) || (is_wide_or_signed && !is_vector(word));
    HmOperand *access =
        add_access(word, instruction, is_wide_or_signed && is_vector(word) ? 16 : 1U << size_field(word),
                   loads ? HM_READ : HM_WRITE);
    transfer(word, instruction, RT, 0);
    return access;
}

static void scaled_offset(uint32_t word, HmInstruction *instruction)
{
    HmOperand *access = single(word, instruction);
    access->displacement = hm_a64_bits(word, 21, 10) * access->size;
}

static void unscaled_offset(uint32_t word, HmInstruction *instruction)
{
    single(word, instruction);
    index_by(word, instruction, hm_a64_bits(word, 11, 10), hm_a64_signed(word, 20, 12));
}

static void register_offset(uint32_t word, HmInstruction *instruction)
{
    HmOperand *access = single(word, instruction);
    access->index = hm_a64_general(word, RS);
    access->scale = hm_a64_bit(word, 12) ? access->size : 1;
    if (!hm_a64_bit(word, 13))
        access->index_kind = hm_a64_bit(word, 15) ? HM_INDEX_SIGNED_32 : HM_INDEX_UNSIGNED_32;
}

/* Writeback takes the signature off the base, so it is no mere step. */
static void authenticated(uint32_t word, HmInstruction *instruction)
{
    HmOperand *access = add_access(word, instruction, 8, HM_READ);
    access->displacement = 8 * ((int64_t)hm_a64_bits(word, 20, 12) - 512 * hm_a64_bit(word, 22));
    access->ignored_bits = hm_isa_aarch64.signature_bits;
    overwrite(word, instruction, RT);
    if (hm_a64_bit(word, 11))
        instruction->written |= hm_register_bit(base_of(word));
}

static void load_tags(uint32_t word, HmInstruction *instruction)
{
    overwrite(word, instruction, RT);
}

/* Only the forms that also zero the granules touch data. */
static void store_tags(uint32_t word, HmInstruction *instruction)
{
    if (hm_a64_bit(word, 22))
        add_access(word, instruction, GRANULE << hm_a64_bit(word, 23), HM_WRITE);
    index_by(word, instruction, hm_a64_bits(word, 11, 10), GRANULE * hm_a64_signed(word, 20, 12));
}

/* Each core chooses whether the registers hold the start or the end while it goes. */
static void copy_or_set(uint32_t word, HmInstruction *instruction)
{
    hm_a64_add_access(instruction, hm_a64_general(word, RT), 0, HM_WRITE | HM_UNPLACED);
    overwrite(word, instruction, RT);
    overwrite(word, instruction, RN);
    if (hm_a64_bits(word, 23, 22) != 3) {
        hm_a64_add_access(instruction, hm_a64_general(word, RS), 0, HM_READ | HM_UNPLACED);
        overwrite(word, instruction, RS);
    }
}

static const HmA64Group groups[] = {
    {0xffc00000, 0xf9800000, NULL}, /* prfm */
    {0xffe00c00, 0xf8a00800, NULL}, /* prfm with a register */
    {0xffe00c00, 0xf8800000, NULL}, /* prfum */
    {0xff000000, 0xd8000000, NULL}, /* prfm of a literal */

    {0xbfa00000, 0x08200000, compare_and_swap}, /* casp */
    {0x3fa00000, 0x08a00000, compare_and_swap},
    {0x3f800000, 0x08000000, exclusive},
    {0x3fa00000, 0x08800000, ordered},             /* ldar, stlr */
    {0x3f200c00, 0x19000000, ordered_with_offset}, /* ldapur, stlur */
    {0x3f208c00, 0x38200000, atomic_operation},    /* ldadd and its like */
    {0x3f20fc00, 0x38208000, atomic_operation},    /* swp */
    {0x3fe0fc00, 0x38a0c000, weak_acquire},        /* ldapr */

    {0x3b000000, 0x39000000, scaled_offset},
    {0x3b200000, 0x38000000, unscaled_offset},
    {0x3b200c00, 0x38200800, register_offset},
    {0x3b000000, 0x18000000, literal},
    {0xff200400, 0xf8200400, authenticated},           /* ldraa, ldrab */
    {0xfa000000, 0xe8000000, hm_a64_describe_unknown}, /* no pair has this size */
    {0x3a000000, 0x28000000, pair},
    {0xbf000000, 0x0c000000, whole_vectors},
    {0xbf000000, 0x0d000000, lanes},

    {0xff600c00, 0xd9600000, load_tags},               /* ldg, ldgm */
    {0xff200c00, 0xd9200000, hm_a64_describe_unknown}, /* the kernel's stgm and stzgm */
    {0xff200000, 0xd9200000, store_tags},
    {0xfb200c00, 0x19000400, copy_or_set},
    {0, 0, hm_a64_describe_unknown},
};

void hm_a64_describe_load_or_store(uint32_t word, HmInstruction *instruction)
{
    hm_a64_describe_by(groups, word, instruction);
}
