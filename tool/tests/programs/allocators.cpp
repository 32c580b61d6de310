/* A block from each way of allocating, each of a size of its own. Two threads share the start of every one.
 */
#include <malloc.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "harness.h"

#define SITE extern "C" __attribute__((noinline))

namespace
{

std::vector<long *> blocks;

template <size_t size> struct Plain {
    char bytes[size];
};

struct alignas(256) Aligned {
    char bytes[1280];
};

void keep(void *block)
{
    blocks.push_back(static_cast<long *>(must(block)));
}

void work(int worker, void * /*shared*/)
{
    while (running())
        for (long *block : blocks)
            __atomic_fetch_add(block + worker, 1, __ATOMIC_RELAXED);
}

} // namespace

/* Nothing in these names says that they allocate. */
SITE void *obtain(size_t size)
{
    void *block = malloc(size ? size : 1);
    if (!block)
        abort();
    return block;
}

SITE void *obtain_for(const char *purpose, size_t size)
{
    void *block = obtain(size);
    if (!block)
        puts(purpose);
    __asm__ volatile("" : "+r"(block));
    return block;
}

/* And nothing but its name says that this one does. */
SITE void *pool_alloc(size_t size)
{
    return static_cast<char *>(must(malloc(size + 16))) + 16;
}

// clang-format off
SITE void by_malloc() { keep(malloc(200)); }
SITE void by_calloc() { keep(calloc(26, 8)); }
SITE void by_realloc() { keep(realloc(must(strdup("short")), 216)); }
SITE void by_reallocarray() { keep(reallocarray(nullptr, 28, 8)); }
SITE void by_memalign() { keep(memalign(64, 232)); }
SITE void by_aligned_alloc() { keep(aligned_alloc(128, 256)); }
SITE void by_posix_memalign() { void *block; keep(posix_memalign(&block, 64, 264) ? nullptr : block); }
SITE void by_valloc() { keep(valloc(272)); }
SITE void by_string_copy() { keep(strdup(std::string(279, 'x').c_str())); }
SITE void by_mmap_threshold() { keep(malloc(8 << 20)); }
SITE void by_new() { keep(new Plain<288>); }
SITE void by_new_array() { keep(new long[37]); }
SITE void by_nothrow_new() { keep(new (std::nothrow) Plain<304>); }
SITE void by_aligned_new() { keep(new Aligned); }
SITE void by_vector() { static std::vector<long> longs(39); keep(longs.data()); }
SITE void by_make_unique() { keep(std::make_unique<Plain<320>>().release()); }
SITE void by_wrappers() { static volatile size_t size = 328; keep(obtain_for("nothing", size)); }
SITE void by_named_wrapper() { keep(pool_alloc(320)); }
// clang-format on

SITE void by_failed_realloc()
{
    static volatile size_t too_much = PTRDIFF_MAX;
    void *volatile block = malloc(344);
    keep(realloc(block, too_much) ? nullptr : block);
}

void scenario()
{
    for (auto site :
         {by_malloc, by_calloc, by_realloc, by_reallocarray, by_memalign, by_aligned_alloc, by_posix_memalign,
          by_valloc, by_string_copy, by_mmap_threshold, by_new, by_new_array, by_nothrow_new, by_aligned_new,
          by_vector, by_make_unique, by_wrappers, by_named_wrapper, by_failed_realloc})
        site();
    run_threads(2, work, nullptr);
}
