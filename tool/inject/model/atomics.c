/*
 * What -fsanitize=thread calls in place of each atomic operation. They are really atomic, and sequentially
 * consistent whatever order is asked for, since the program may be running by itself.
 */
#include "inject/model/access.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

#define ORDER(name) __attribute__((unused)) int name

typedef uint8_t Word8;
typedef uint16_t Word16;
typedef uint32_t Word32;
typedef uint64_t Word64;
typedef unsigned __int128 Word128;

/* `result` is the new value, from `old` and `operand`. */
#define UPDATE(bits, name, flags, result)                                                                    \
    HM_EXPORT Word##bits __tsan_atomic##bits##_##name(volatile Word##bits *address, Word##bits operand,      \
                                                      ORDER(order))                                          \
    {                                                                                                        \
        uint32_t word = hm_self ? hm_ordered_write(address, sizeof operand, flags, HM_CALLER) : 0;           \
        Word##bits old = *address;                                                                           \
        while (!__sync_bool_compare_and_swap(address, old, (Word##bits)(result)))                            \
            old = *address;                                                                                  \
        if (hm_self && (flags)&HM_READ)                                                                      \
            hm_after_update();                                                                               \
        if (hm_self && old == (Word##bits)(result))                                                          \
            hm_mark_silent(word);                                                                            \
        return old;                                                                                          \
    }

/* A compare-and-swap is traced as a write even if it fails, since the core takes the line either way. */
#define COMPARE_EXCHANGE(bits)                                                                               \
    HM_INLINE Word##bits swap_if##bits(volatile Word##bits *address, Word##bits expected,                    \
                                       Word##bits desired, uintptr_t code)                                   \
    {                                                                                                        \
        if (!hm_self)                                                                                        \
            return __sync_val_compare_and_swap(address, expected, desired);                                  \
        uint32_t word = hm_ordered_write(address, sizeof desired, HM_UPDATE, code);                          \
        Word##bits old = __sync_val_compare_and_swap(address, expected, desired);                            \
        if (old != expected)                                                                                 \
            hm_after_failed_swap();                                                                          \
        else                                                                                                 \
            hm_after_update();                                                                               \
        if (old != expected || old == desired)                                                               \
            hm_mark_silent(word);                                                                            \
        return old;                                                                                          \
    }                                                                                                        \
    HM_EXPORT Word##bits __tsan_atomic##bits##_compare_exchange_val(                                         \
        volatile Word##bits *address, Word##bits expected, Word##bits desired, ORDER(order), ORDER(failure)) \
    {                                                                                                        \
        return swap_if##bits(address, expected, desired, HM_CALLER);                                         \
    }                                                                                                        \
    HM_EXPORT int __tsan_atomic##bits##_compare_exchange_strong(volatile Word##bits *address,                \
                                                                Word##bits *expected, Word##bits desired,    \
                                                                ORDER(order), ORDER(failure))                \
    {                                                                                                        \
        Word##bits wanted = *expected, old = swap_if##bits(address, wanted, desired, HM_CALLER);             \
        if (old != wanted)                                                                                   \
            *expected = old;                                                                                 \
        return old == wanted;                                                                                \
    }                                                                                                        \
    HM_EXPORT int __tsan_atomic##bits##_compare_exchange_weak(volatile Word##bits *, Word##bits *,           \
                                                              Word##bits, int, int)                          \
        __attribute__((alias("__tsan_atomic" #bits "_compare_exchange_strong")));

#define LOAD(bits, value)                                                                                    \
    HM_EXPORT Word##bits __tsan_atomic##bits##_load(volatile Word##bits *address, ORDER(order))              \
    {                                                                                                        \
        hm_load(address, sizeof *address, HM_READ | HM_ATOMIC, HM_CALLER);                                   \
        return value;                                                                                        \
    }

// clang-format off
#define ATOMICS(bits, loaded)                                                                                \
    LOAD(bits, loaded)                                                                                       \
    UPDATE(bits, store, HM_WRITE | HM_ATOMIC, operand)                                                       \
    UPDATE(bits, exchange, HM_UPDATE, operand)                                                               \
    UPDATE(bits, fetch_add, HM_UPDATE, old + operand)                                                        \
    UPDATE(bits, fetch_sub, HM_UPDATE, old - operand)                                                        \
    UPDATE(bits, fetch_and, HM_UPDATE, old & operand)                                                        \
    UPDATE(bits, fetch_or, HM_UPDATE, old | operand)                                                         \
    UPDATE(bits, fetch_xor, HM_UPDATE, old ^ operand)                                                        \
    UPDATE(bits, fetch_nand, HM_UPDATE, ~(old & operand))                                                    \
    COMPARE_EXCHANGE(bits)

ATOMICS(8, __atomic_load_n(address, __ATOMIC_SEQ_CST))
ATOMICS(16, __atomic_load_n(address, __ATOMIC_SEQ_CST))
ATOMICS(32, __atomic_load_n(address, __ATOMIC_SEQ_CST))
ATOMICS(64, __atomic_load_n(address, __ATOMIC_SEQ_CST))
ATOMICS(128, __sync_val_compare_and_swap(address, 0, 0))
// clang-format on

HM_EXPORT void __tsan_atomic_thread_fence(ORDER(order))
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

HM_EXPORT void __tsan_atomic_signal_fence(ORDER(order))
{
}
