/* Each thread copies into its own half of a line, with the vector stores of libc's memcpy. */
#include <string.h>

#include "harness.h"

static struct {
    char bytes[LINE / 2] APART;
} halves[2] ON_A_LINE;

static void work(int worker, void *shared)
{
    (void)shared;
    /* Through a volatile pointer, so that the copy is not inlined. */
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    char source[LINE / 2] = "some bytes";
    while (running())
        copy(halves[worker].bytes, source, sizeof source);
}

void scenario(void)
{
    EXPECT_FALSE_SHARING(halves);
    run_threads(2, work, NULL);
}
