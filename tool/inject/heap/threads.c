/* Says where each thread's stack and thread-local variables lie. pthread_getattr_np would allocate. */
#include <link.h>
#include <sys/resource.h>

#include "inject/heap/log.h"
#include "inject/heap/next.h"

enum {
    STARTS = 4096,
    LARGEST_MAIN_STACK = 128 << 20, /* the kernel keeps at least so much free below it */
};

typedef struct {
    atomic_bool taken;
    void *(*routine)(void *);
    void *argument;
    size_t stack_size;
} Start;

static Start starts[STARTS];

/* The thread-local variables of all that was loaded at the start, from the thread pointer. */
static intptr_t locals_start = INTPTR_MAX, locals_end = INTPTR_MIN;

extern void *__libc_stack_end;

static int add_locals(struct dl_phdr_info *library, size_t size, void *context)
{
    (void)size;
    (void)context;
    enum {
        FARTHEST = 64 << 20
    };
    intptr_t start = (intptr_t)library->dlpi_tls_data - (intptr_t)__builtin_thread_pointer();
    for (int i = 0; library->dlpi_tls_data && labs(start) < FARTHEST && i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_TLS) {
            intptr_t end = start + (intptr_t)library->dlpi_phdr[i].p_memsz;
            locals_start = start < locals_start ? start : locals_start;
            locals_end = end > locals_end ? end : locals_end;
        }
    return 0;
}

static void log_thread(uintptr_t stack, uintptr_t stack_end)
{
    bool has_locals = locals_start < locals_end;
    hm_log_thread(stack, stack_end - stack, (uintptr_t)__builtin_thread_pointer() + locals_start,
                  has_locals ? locals_end - locals_start : 0);
}

static __attribute__((constructor)) void log_main_thread(void)
{
    hm_next();
    dl_iterate_phdr(add_locals, NULL);
    struct rlimit limit = {0};
    getrlimit(RLIMIT_STACK, &limit);
    uintptr_t end = (uintptr_t)__libc_stack_end;
    log_thread(end - (limit.rlim_cur < LARGEST_MAIN_STACK ? limit.rlim_cur : LARGEST_MAIN_STACK), end);
}

static void *run_thread(void *argument)
{
    enum {
        /* A stack's size includes glibc's record of the thread, which lies above the thread pointer. */
        THREAD_RECORD = 4096
    };
    Start *start = argument;
    void *(*routine)(void *) = start->routine;
    argument = start->argument;
    uintptr_t lowest = (uintptr_t)__builtin_thread_pointer() + THREAD_RECORD - start->stack_size;
    start->taken = false;
    uintptr_t end = (uintptr_t)__builtin_frame_address(0) + 2 * sizeof(void *);
    log_thread(lowest < end ? lowest : end, end);
    return routine(argument);
}

static size_t stack_size_of(const pthread_attr_t *attributes)
{
    size_t size = 0;
    pthread_attr_t usual;
    pthread_attr_init(&usual);
    pthread_attr_getstacksize(attributes ?: &usual, &size);
    pthread_attr_destroy(&usual);
    return size;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's names are reserved ones
HM_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                             void *argument)
{
    for (Start *start = starts; start < starts + STARTS; start++) {
        if (start->taken || atomic_exchange(&start->taken, true))
            continue;
        start->routine = routine;
        start->argument = argument;
        start->stack_size = stack_size_of(attributes);
        int cause = hm_next()->pthread_create(thread, attributes, run_thread, start);
        if (cause)
            start->taken = false;
        return cause;
    }
    return hm_next()->pthread_create(thread, attributes, routine, argument);
}
