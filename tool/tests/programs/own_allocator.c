/* An allocator that is linked into the program, and never frees. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

void *aligned_alloc(size_t alignment, size_t size);
void *malloc(size_t size);
void *calloc(size_t count, size_t size);
void *realloc(void *old, size_t size);
void free(void *block);

static char arena[16 << 20];
static size_t used;

void *aligned_alloc(size_t alignment, size_t size)
{
    uintptr_t start = (uintptr_t)arena + __atomic_fetch_add(&used, size + alignment, __ATOMIC_RELAXED);
    return (void *)((start + alignment - 1) & -alignment);
}

void *malloc(size_t size)
{
    return aligned_alloc(16, size);
}

void *calloc(size_t count, size_t size)
{
    return aligned_alloc(16, count * size);
}

void *realloc(void *old, size_t size)
{
    return old ? memmove(malloc(size), old, size) : malloc(size);
}

void free(void *block)
{
    (void)block;
}
