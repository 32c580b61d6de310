/* What -fsanitize=thread calls before each plain access. */
#include "inject/model/access.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

void hm_define_site(HmSiteOperand site, uint64_t key, uintptr_t code)
{
    hm_emit(hm_site_word(site));
    hm_emit(code);
    hm_runtime.arena->sites[site.site] = (HmSiteEntry){key, 0};
}

HM_INLINE void store(const volatile void *address, uint8_t size, int ticks, uintptr_t code)
{
    if (!hm_self)
        return;
    hm_settle_store();
    /* In a struct copy, gcc calls the load's hook between this one and the store. */
    hm_spend(ticks, HM_LOAD_TICKS);
    hm_runtime.stored_word = hm_trace(address, size, HM_WRITE, code);
    hm_runtime.overwritten = hm_peek(address, size);
    hm_runtime.stored_size = size;
    hm_runtime.stored_at = address;
}

static uint32_t trace_range(const void *address, size_t size, uint8_t flags, uintptr_t code)
{
    hm_emit(hm_command_word(HM_TRACE_SIZE, size));
    return hm_trace(address, 0, flags, code);
}

uint32_t hm_copy(const void *target, const void *source, size_t size, uintptr_t code)
{
    enum {
        BYTES_AT_ONCE = 64
    };
    hm_settle_store();
    uint64_t ticks = (size / BYTES_AT_ONCE + 1) * (target ? HM_STORE_TICKS : HM_LOAD_TICKS);
    hm_spend(hm_least(ticks, HM_ORDERED_TICKS), 0);
    uint32_t word = source ? trace_range(source, size, HM_READ, code) : 0;
    return target ? trace_range(target, size, HM_WRITE, code) : word;
}

#define LOAD(name, size)                                                                                     \
    HM_EXPORT void __tsan_##name##size(const void *address)                                                  \
    {                                                                                                        \
        hm_load(address, size, HM_READ, HM_CALLER);                                                          \
    }

#define STORE(name, size, ticks)                                                                             \
    HM_EXPORT void __tsan_##name##size(void *address)                                                        \
    {                                                                                                        \
        store(address, size, ticks, HM_CALLER);                                                              \
    }

// clang-format off
#define HOOKS(size)                                                                                          \
    LOAD(read, size)                                                                                         \
    LOAD(unaligned_read, size)                                                                               \
    LOAD(volatile_read, size)                                                                                \
    LOAD(unaligned_volatile_read, size)                                                                      \
    STORE(write, size, HM_STORE_TICKS)                                                                       \
    STORE(unaligned_write, size, HM_STORE_TICKS)                                                             \
    STORE(volatile_write, size, HM_ORDERED_TICKS)                                                            \
    STORE(unaligned_volatile_write, size, HM_ORDERED_TICKS)

HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)
// clang-format on

HM_EXPORT void __tsan_read_range(const void *address, size_t size)
{
    if (hm_self && size)
        hm_copy(NULL, address, size, HM_CALLER);
}

HM_EXPORT void __tsan_write_range(void *address, size_t size)
{
    if (hm_self && size)
        hm_copy(address, NULL, size, HM_CALLER);
}

HM_EXPORT void __tsan_vptr_read(void **address)
{
    hm_load(address, sizeof *address, HM_READ, HM_CALLER);
}

HM_EXPORT void __tsan_vptr_update(void **address, __attribute__((unused)) void *value)
{
    store(address, sizeof *address, HM_STORE_TICKS, HM_CALLER);
}

/* Code that sees itself built for ThreadSanitizer may annotate its locks. The model has no use for that. */
#define IGNORED(name)                                                                                        \
    HM_EXPORT void name(void)                                                                                \
    {                                                                                                        \
    }

// clang-format off
IGNORED(__tsan_init)
IGNORED(__tsan_func_entry)
IGNORED(__tsan_func_exit)
IGNORED(__tsan_ignore_thread_begin)
IGNORED(__tsan_ignore_thread_end)
IGNORED(__tsan_acquire)
IGNORED(__tsan_release)
IGNORED(__tsan_mutex_create)
IGNORED(__tsan_mutex_destroy)
IGNORED(__tsan_mutex_pre_lock)
IGNORED(__tsan_mutex_post_lock)
IGNORED(__tsan_mutex_pre_unlock)
IGNORED(__tsan_mutex_post_unlock)
IGNORED(__tsan_mutex_pre_signal)
IGNORED(__tsan_mutex_post_signal)
IGNORED(__tsan_mutex_pre_divert)
IGNORED(__tsan_mutex_post_divert)
IGNORED(AnnotateHappensBefore)
IGNORED(AnnotateHappensAfter)
IGNORED(AnnotateBenignRaceSized)
IGNORED(AnnotateIgnoreReadsBegin)
IGNORED(AnnotateIgnoreReadsEnd)
IGNORED(AnnotateIgnoreWritesBegin)
IGNORED(AnnotateIgnoreWritesEnd)
// clang-format on
