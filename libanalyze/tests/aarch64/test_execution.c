/*
 * The decoder against execution, on aarch64 or under qemu-user. Random instructions run one at a time, with
 * registers that aim their decoded address at known bytes. It needs only libc, so it cross-builds anywhere.
 */
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "isa/instruction.h"

enum {
    INSTRUCTIONS = 12000,
    REGISTERS = 32,
    SP = 31,
    ARENA = 384,
    TARGET = 128, /* in the arena */
    UNDEFINED = 0,
    SLOT = 2, /* words: an instruction, and one that traps */
};

typedef struct {
    HmRegisters general;
    unsigned char vectors[32][16];
    unsigned char memory[ARENA];
} State;

static _Alignas(256) unsigned char arena[ARENA];
static State running;
static const uint32_t *entry, *stopped_at;
static int ending;
static sigjmp_buf after_run;

#ifdef __aarch64__
/* The first signal enters the instruction with the given registers, and the next brings them back. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)info;
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
    struct fpsimd_context *simd = (struct fpsimd_context *)machine->__reserved;
    if (number == SIGUSR1) {
        memcpy(machine->regs, running.general.value, sizeof machine->regs);
        memcpy(simd->vregs, running.vectors, sizeof running.vectors);
        machine->sp = running.general.value[SP];
        machine->pc = (uintptr_t)entry;
        return;
    }
    memcpy(running.general.value, machine->regs, sizeof machine->regs);
    memcpy(running.vectors, simd->vregs, sizeof running.vectors);
    running.general.value[SP] = machine->sp;
    stopped_at = (const uint32_t *)machine->pc;
    ending = number;
    siglongjmp(after_run, 1);
}
#else
/* Only linters read it on other machines. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info, (void)context;
    abort();
}
#endif

static void catch_signals(void)
{
    static char stack[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    static const int signals[] = {SIGUSR1, SIGILL, SIGSEGV, SIGBUS};
    for (size_t i = 0; i < sizeof signals / sizeof signals[0]; i++)
        sigaction(
            signals[i],
            &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER},
            NULL);
}

/* False if it did not get to its end. */
static bool run(const uint32_t *code, const State *before, State *after)
{
    entry = code;
    running = *before;
    memcpy(arena, before->memory, ARENA);
    if (!sigsetjmp(after_run, 0))
        raise(SIGUSR1);
    memcpy(running.memory, arena, ARENA);
    *after = running;
    return stopped_at == code + 1;
}

static uint64_t next_random(void)
{
    static uint64_t state = 88172645463325252U;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static HmInstruction describe(const uint32_t *word)
{
    HmInstruction instruction;
    hm_isa_aarch64.describe((const uint8_t *)word, sizeof *word, &instruction);
    return instruction;
}

/* Leaves out what the architecture calls unpredictable, and what hides a load's result. */
static bool has_distinct_registers(uint32_t word, const HmInstruction *instruction)
{
    const HmOperand *access = &instruction->accesses[0];
    int first = word & 31, second = word >> 10 & 31;
    bool is_pair = (word & 0x3a000000) == 0x28000000 || (word & 0xbfa00000) == 0x88200000;
    bool is_exclusive_store = access->flags & HM_EXCLUSIVE && access->flags & HM_WRITE;
    int status = word >> 16 & 31;
    return first != SP && first != access->base && access->index != access->base &&
           (!is_pair || (second != SP && second != first && second != access->base)) &&
           (!is_exclusive_store || (status != access->base && status != first && status != second));
}

/* Half are loads and stores. Literals would need code beside the arena, and SVE gives no sizes. */
static uint32_t pick_instruction(bool wants_access)
{
    for (;;) {
        uint32_t word = next_random();
        if (wants_access && next_random() % 1000 == 0)
            word = 0xd50b7420 | (word & 31); /* dc zva */
        else if ((word & 0x3f000000) == 0x08000000 && next_random() % 2)
            word |= 0x7c00;
        HmInstruction instruction = describe(&word);
        const HmOperand *access = &instruction.accesses[0];
        bool is_system = (word & 0x1c000000) == 0x14000000, is_memory = (word & 0x0a000000) == 0x08000000;
        bool is_signed = access->ignored_bits == hm_isa_aarch64.signature_bits;
        if (wants_access
                ? access->size && access->base >= 0 && !is_signed &&
                      (access->rounds_down || has_distinct_registers(word, &instruction))
                : !instruction.access_count && instruction.written != UINT32_MAX && !is_system && !is_memory)
            return word;
    }
}

static State random_state(const HmOperand *access)
{
    State state = {0};
    for (size_t i = 0; i < REGISTERS; i++)
        state.general.value[i] = next_random();
    for (size_t i = 0; i < sizeof state.vectors; i++)
        state.vectors[i / 16][i % 16] = next_random();
    for (size_t i = 0; i < ARENA; i++)
        state.memory[i] = next_random();
    if (!access->size)
        return state;
    /* The base keeps a random tag in its top byte. */
    uint64_t *base = &state.general.value[access->base];
    if (access->index != HM_NO_REGISTER && access->index_kind == HM_INDEX_WHOLE)
        state.general.value[access->index] = (int32_t)next_random();
    *base = 0;
    *base = (uintptr_t)arena + TARGET - hm_operand_address(access, 0, &state.general);
    *base += next_random() << 56;
    *base += access->rounds_down ? next_random() % access->size : 0;
    return state;
}

static const char *check_registers(const HmInstruction *instruction, const State *before, const State *after)
{
    for (int i = 0; i < REGISTERS; i++) {
        uint64_t change = after->general.value[i] - before->general.value[i];
        if (change && !(instruction->written & hm_register_bit(i)))
            return "writes another register";
        if (instruction->stepped & hm_register_bit(i) && change != (uint64_t)instruction->step)
            return "steps by another amount";
    }
    return NULL;
}

/* A store changes each of its bytes in at least one of two opposite memories. An atomic need not. */
static const char *check_writes(const uint32_t *code, const HmOperand *access, const State *before,
                                const State *after)
{
    State opposite = *before, then;
    for (size_t i = 0; i < ARENA; i++)
        opposite.memory[i] ^= 0xff;
    run(code, &opposite, &then);
    for (size_t i = 0; i < ARENA; i++) {
        bool changed = after->memory[i] != before->memory[i] || then.memory[i] != opposite.memory[i];
        bool is_claimed = access->flags & HM_WRITE && i - TARGET < access->size;
        if (changed ? !is_claimed : is_claimed && !(access->flags & HM_ATOMIC))
            return changed ? "writes other bytes" : "writes fewer bytes";
    }
    return NULL;
}

static bool depends_on(const uint32_t *code, const State *before, const State *after, size_t byte)
{
    State changed = *before, then;
    changed.memory[byte] ^= 0xff;
    run(code, &changed, &then);
    return memcmp(&then.general, &after->general, sizeof then.general) != 0 ||
           memcmp(then.vectors, after->vectors, sizeof then.vectors) != 0;
}

static const char *check_reads(const uint32_t *code, const HmInstruction *instruction, const State *before,
                               const State *after)
{
    const HmOperand *access = &instruction->accesses[0];
    size_t end = TARGET + access->size;
    if (depends_on(code, before, after, TARGET - 1) || depends_on(code, before, after, end))
        return "reads other bytes";
    /* An atomic may drop what it reads into the zero register. */
    bool shows = !(access->flags & HM_ATOMIC) ||
                 __builtin_popcount(instruction->written) * 8 >= access->size + (access->size == 8) * 8;
    bool reads = access->flags & HM_READ;
    if (shows && (depends_on(code, before, after, TARGET) != reads ||
                  depends_on(code, before, after, end - 1) != reads))
        return reads ? "reads fewer bytes" : "reads";
    return NULL;
}

int main(void)
{
    uint32_t *code = mmap(NULL, sizeof *code * SLOT * INSTRUCTIONS, PROT_READ | PROT_WRITE | PROT_EXEC,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < INSTRUCTIONS; i++) {
        code[SLOT * i] = pick_instruction(i % 2);
        code[SLOT * i + 1] = UNDEFINED;
    }
    __builtin___clear_cache((char *)code, (char *)(code + SLOT * INSTRUCTIONS));
    catch_signals();

    unsigned ran = 0, accesses = 0, wrong = 0;
    for (const uint32_t *word = code; word < code + SLOT * INSTRUCTIONS; word += SLOT) {
        HmInstruction instruction = describe(word);
        const HmOperand *access = &instruction.accesses[0];
        State before = random_state(access), after;
        const char *fault = NULL;
        /* SIGILL is for what this CPU lacks, and SIGBUS for an unaligned stack pointer. */
        if (run(word, &before, &after)) {
            ran++;
            accesses += instruction.access_count;
            fault = check_registers(&instruction, &before, &after);
            if (!fault && instruction.access_count)
                fault = check_writes(word, access, &before, &after)
                            ?: check_reads(word, &instruction, &before, &after);
        } else if (ending == SIGSEGV) {
            fault = "uses another address";
        }
        if (fault && wrong++ < 20)
            printf("# %08x %s\n", *word, fault);
    }
    printf("# %u instructions ran, %u with an access\n1..1\n", ran, accesses);
    printf("%s 1 instructions do what they are decoded to\n",
           !wrong && accesses > INSTRUCTIONS / 4 ? "ok" : "not ok");
    return 0;
}
