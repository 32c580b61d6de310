/*
 * SVE. A predicate picks the bytes and the CPU the length of a vector, and a sample holds neither. So an
 * access has no size, and an address only where that does not depend on the length or on a vector.
 */
#include "isa/aarch64.h"

static unsigned flags_of(uint32_t word)
{
    return (hm_a64_bits(word, 31, 29) == 7 ? HM_WRITE : HM_READ) | HM_MASKED;
}

static HmOperand *add_access(uint32_t word, HmInstruction *instruction, bool is_placed)
{
    return hm_a64_add_access(instruction, hm_a64_bits(word, 9, 5), 0,
                             flags_of(word) | (is_placed ? 0 : HM_UNPLACED));
}

static void scattered(uint32_t word, HmInstruction *instruction)
{
    hm_a64_add_access(instruction, HM_NO_REGISTER, 0, flags_of(word));
}

static void offset_in_vectors(uint32_t word, HmInstruction *instruction)
{
    add_access(word, instruction, hm_a64_bits(word, 19, 16) == 0);
}

static void whole_register(uint32_t word, HmInstruction *instruction)
{
    add_access(word, instruction, hm_a64_bits(word, 21, 16) == 0 && hm_a64_bits(word, 12, 10) == 0);
}

static void add_indexed(uint32_t word, HmInstruction *instruction, unsigned scale)
{
    HmOperand *access = add_access(word, instruction, true);
    access->index = hm_a64_general(word, 16);
    access->scale = 1U << scale;
}

static void indexed(uint32_t word, HmInstruction *instruction)
{
    add_indexed(word, instruction, hm_a64_bits(word, 24, 23));
}

/* The logarithm of an element's size in memory. A load that extends the sign counts down. */
static unsigned memory_scale(unsigned memory, unsigned in_register)
{
    return in_register >= memory ? memory : 3 - memory;
}

static void indexed_and_extended(uint32_t word, HmInstruction *instruction)
{
    add_indexed(word, instruction, memory_scale(hm_a64_bits(word, 24, 23), hm_a64_bits(word, 22, 21)));
}

static void replicated_element(uint32_t word, HmInstruction *instruction)
{
    add_access(word, instruction, true)->displacement =
        hm_a64_bits(word, 21, 16) << memory_scale(hm_a64_bits(word, 24, 23), hm_a64_bits(word, 14, 13));
}

static void replicated_block(uint32_t word, HmInstruction *instruction)
{
    add_access(word, instruction, true)->displacement =
        hm_a64_signed(word, 19, 16) * (hm_a64_bit(word, 21) ? 32 : 16);
}

static const HmA64Group groups[] = {
    {0xff20f000, 0x04205000, hm_a64_writes_result_or_sp}, /* addvl, rdvl */
    {0xff20e000, 0x0420e000, hm_a64_writes_result},       /* cntb, incb */
    {0xff2ee000, 0x0520a000, hm_a64_writes_result},       /* lasta, clasta */
    {0xff38c000, 0x25208000, hm_a64_writes_result},       /* cntp */
    {0xff38f800, 0x25288800, hm_a64_writes_result},       /* incp */
    {0x80000000, 0x00000000, NULL},

    /* Prefetches */
    {0xffc08000, 0x85c00000, NULL},
    {0xfe60e000, 0x8400c000, NULL},
    {0xbe60e000, 0x8400e000, NULL},
    {0xbfa08000, 0x84200000, NULL},
    {0xffe08000, 0xc4608000, NULL},

    {0xffc0a000, 0x85800000, whole_register}, /* ldr */
    {0xffc0a000, 0xe5800000, whole_register}, /* str */
    {0xfe408000, 0x84408000, replicated_element},
    {0xfe00e000, 0xa4000000, indexed}, /* ld1rq, ld1ro */
    {0xfe10e000, 0xa4002000, replicated_block},
    {0xfe00c000, 0xa4004000, indexed_and_extended}, /* ld1, ldff1 */
    {0xfe00e000, 0xa400c000, indexed},              /* ldnt1, ld2 to ld4 */
    {0xfe00a000, 0xa400a000, offset_in_vectors},
    {0xfe00c000, 0xe4004000, indexed},
    {0xfe00e000, 0xe400e000, offset_in_vectors},
    {0, 0, scattered},
};

void hm_a64_describe_sve(uint32_t word, HmInstruction *instruction)
{
    hm_a64_describe_by(groups, word, instruction);
}
