/* libFuzzer's way into the target that FUZZ_TARGET names. */
#include <stdlib.h>

#include "mutation.h"
#include "targets.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed);

static const FuzzTarget *target = fuzz_targets;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *count, G_GNUC_UNUSED char ***arguments)
{
    while (target->name && g_strcmp0(target->name, g_getenv("FUZZ_TARGET")) != 0)
        target++;
    if (!target->name) {
        g_printerr("FUZZ_TARGET names no target\n");
        exit(2);
    }
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target->run(bytes, size, size % FUZZ_TURNS);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t capacity, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GByteArray) changed = NULL;
    bool is_text =
        size && (g_ascii_isalpha(*bytes) || *bytes == '{' || *bytes == '#') && !memchr(bytes, 0, size);
    if (g_str_equal(target->name, "recording") && seed % 16)
        changed = mutate_events(bytes, size, random);
    else if (is_text && seed % 2)
        changed = mutate_text(bytes, size, random);
    else if (!is_text && seed % 2)
        changed = mutate_word(bytes, size, random);
    if (!changed || !changed->len || changed->len > capacity)
        return LLVMFuzzerMutate(bytes, size, capacity);
    memcpy(bytes, changed->data, changed->len);
    return changed->len;
}
