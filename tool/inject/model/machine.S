/* The functions that machine.h declares. */

.macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 4
\name:
.endm

.macro label name
    .globl \name
    .hidden \name
\name:
.endm

/* From the HmCall at %rdi. */
.macro load_call
    mov 0(%rdi), %rax
    mov 16(%rdi), %rsi
    mov 24(%rdi), %rdx
    mov 32(%rdi), %r10
    mov 40(%rdi), %r8
    mov 48(%rdi), %r9
    mov 8(%rdi), %rdi
.endm

.macro save_caller
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    sub $8, %rsp
    stmxcsr (%rsp)
    fnstcw 4(%rsp)
    mov %rsp, (%rdi)
.endm

    .text

function hm_syscall
    .cfi_startproc
    load_call
    syscall
    ret
    .cfi_endproc

function hm_syscall_unless
    .cfi_startproc
    mov %rsi, %r11
    load_call
label hm_syscall_window
    cmpb $0, (%r11)
    jne hm_syscall_not_started
    syscall
label hm_syscall_window_end
    ret
label hm_syscall_not_started
    mov $-513, %rax
    ret
    .cfi_endproc

function hm_clone
    push %rbx
    push %r12
    mov %rsi, %rbx
    mov %rdx, %r12
    load_call
    syscall
    test %rax, %rax
    jz 1f
    pop %r12
    pop %rbx
    ret
1:  mov %rsp, %rbp
    and $-16, %rsp
    mov %r12, %rdi
    call *%rbx
    mov %rbp, %rsp
    /* The offsets are those of gregset_t. */
    ldmxcsr 184(%rax)
    fldcw 188(%rax)
    mov 0(%rax), %r8
    mov 8(%rax), %r9
    mov 16(%rax), %r10
    mov 32(%rax), %r12
    mov 40(%rax), %r13
    mov 48(%rax), %r14
    mov 56(%rax), %r15
    mov 64(%rax), %rdi
    mov 72(%rax), %rsi
    mov 80(%rax), %rbp
    mov 88(%rax), %rbx
    mov 96(%rax), %rdx
    mov 128(%rax), %rcx
    xor %eax, %eax
    jmp *%rcx

function hm_switch_stack
    save_caller
    mov (%rsp), %eax
    movzwl 4(%rsp), %edx
    mov %rsi, %rsp
    /* Loading the control words is slow, and they seldom differ. */
    cmp (%rsp), %eax
    jne 2f
    cmp 4(%rsp), %dx
    jne 2f
1:  add $8, %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
2:  ldmxcsr (%rsp)
    fldcw 4(%rsp)
    jmp 1b

function hm_call_on_stack
    save_caller
    mov %rsi, %rsp
    mov %rcx, %rdi
    call *%rdx
    ud2

/* Unwinders know a signal frame by these very bytes. They look up the address before them first. */
    nop
function hm_return_from_signal
    movq $15, %rax
    syscall
    ud2

    .section .note.GNU-stack, "", @progbits
