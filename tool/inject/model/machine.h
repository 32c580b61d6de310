/* All that the runtime knows of x86-64: system calls, thread pointers, signal frames and stack switching. */
#pragma once

#include <asm/prctl.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <ucontext.h>

#pragma GCC visibility push(hidden)

typedef struct {
    long number;
    long arguments[6];
} HmCall;

/* What a new thread needs to go on where the program called clone. */
typedef struct {
    gregset_t registers;
    uint32_t mxcsr;
    uint16_t x87_control;
} HmResumption;

long hm_syscall(const HmCall *call);

/*
 * Gives HM_NOT_STARTED if `*cancelled` is set. A signal handler that sets it passes its context to
 * hm_cancel_syscall, in case the test has just been made.
 */
long hm_syscall_unless(const HmCall *call, const volatile bool *cancelled);
#define HM_NOT_STARTED (-513)

/* For a clone with a stack of its own. The child calls `begin`, and goes on with the result. */
long hm_clone(const HmCall *call, const HmResumption *begin(void *), void *argument);

/* Both save the caller in `*saved`, to be resumed by a later switch. `run` never returns. */
void hm_switch_stack(void **saved, void *next);
void hm_call_on_stack(void **saved, void *top, void run(void *), void *argument);

void hm_return_from_signal(void);

extern const char hm_syscall_window[], hm_syscall_window_end[], hm_syscall_not_started[];
extern const char __ehdr_start[], __etext[]; /* this library's code lies between them */
extern bool hm_can_write_fs_base;

#pragma GCC visibility pop

static inline uintptr_t hm_thread_pointer(void)
{
    uintptr_t pointer;
    __asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

static inline void hm_set_thread_pointer(uintptr_t pointer)
{
    if (hm_can_write_fs_base)
        __asm__ volatile("wrfsbase %0" : : "r"(pointer) : "memory");
    else
        hm_syscall(&(HmCall){SYS_arch_prctl, {ARCH_SET_FS, pointer}});
}

static inline HmCall hm_trapped_call(const ucontext_t *context)
{
    const greg_t *r = context->uc_mcontext.gregs;
    return (HmCall){r[REG_RAX], {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}};
}

static inline void hm_set_call_result(ucontext_t *context, long result)
{
    context->uc_mcontext.gregs[REG_RAX] = result;
}

/* The kernel has left the call's number and arguments in their registers. */
static inline void hm_repeat_call(ucontext_t *context)
{
    enum {
        SYSCALL_LENGTH = 2
    };
    context->uc_mcontext.gregs[REG_RIP] -= SYSCALL_LENGTH;
}

static inline const char *hm_interrupted_at(const ucontext_t *context)
{
    return (const char *)context->uc_mcontext.gregs[REG_RIP];
}

static inline void hm_cancel_syscall(ucontext_t *context)
{
    uintptr_t at = (uintptr_t)hm_interrupted_at(context);
    if (at >= (uintptr_t)hm_syscall_window && at < (uintptr_t)hm_syscall_window_end)
        context->uc_mcontext.gregs[REG_RIP] = (greg_t)hm_syscall_not_started;
}

static inline void hm_save_resumption(const ucontext_t *context, HmResumption *resumption)
{
    for (int i = 0; i < NGREG; i++)
        resumption->registers[i] = context->uc_mcontext.gregs[i];
    resumption->mxcsr = context->uc_mcontext.fpregs->mxcsr;
    resumption->x87_control = context->uc_mcontext.fpregs->cwd;
}

/* Equal for two interruptions of a loop that gets nowhere, and for any two at a PAUSE instruction. */
static inline uint64_t hm_progress_digest(const ucontext_t *context)
{
    const uint8_t *code = (const uint8_t *)hm_interrupted_at(context);
    if ((uintptr_t)code % 4096 >= 2 && code[-2] == 0xf3 && code[-1] == 0x90)
        return 1;
    uint64_t digest = 0;
    for (int i = 0; i < REG_RIP; i++)
        digest = (digest ^ context->uc_mcontext.gregs[i]) * 0x100000001b3;
    for (int i = 0; i < 16; i++)
        for (int j = 0; j < 4; j++)
            digest = (digest ^ context->uc_mcontext.fpregs->_xmm[i].element[j]) * 0x100000001b3;
    return digest;
}
