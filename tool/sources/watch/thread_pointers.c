#include "sources/watch/thread_pointers.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "os/procfs.h"

struct HmThreadPointers {
    HmProgram *program;
    HmMap *known; /* HmThread.index to a uint64_t */
};

HmThreadPointers *hm_thread_pointers_new(HmProgram *program)
{
    HmThreadPointers *pointers = g_new(HmThreadPointers, 1);
    *pointers = (HmThreadPointers){program, hm_map_new(sizeof(uint64_t), NULL)};
    return pointers;
}

void hm_thread_pointers_free(HmThreadPointers *pointers)
{
    hm_map_free(pointers->known);
    g_free(pointers);
}

/*
 * Only ptrace gives the base itself, and that would stop the thread. But glibc tells the kernel of a list
 * that lies in the thread's control block, which is where the base points. The block's first and third words
 * hold its own address, so it can be found below the list, whatever the version's layout.
 */
static uint64_t find_control_block(uint32_t pid, uint32_t tid)
{
    enum {
        WORDS_BELOW = 128,
        SELF = 2
    };
    uint64_t list = 0, words[WORDS_BELOW];
    size_t list_size;
    if (syscall(SYS_get_robust_list, (pid_t)tid, &list, &list_size) < 0 || list < sizeof words ||
        hm_proc_read(pid, list - sizeof words, words, sizeof words) != sizeof words)
        return 0;
    for (size_t i = WORDS_BELOW - SELF; i-- > 0;) {
        uint64_t address = list - sizeof words + i * sizeof words[0];
        if (words[i] == address && words[i + SELF] == address)
            return address;
    }
    return 0;
}

static bool is_of_live_thread(HmKey key, G_GNUC_UNUSED void *value, void *program)
{
    return hm_program_thread_by_index(program, key.low)->tid != 0;
}

uint64_t hm_thread_pointer(HmThreadPointers *pointers, uint32_t pid, uint32_t tid)
{
    HmKey key = {0, hm_program_thread(pointers->program, pid, tid)->index};
    const uint64_t *known = hm_map_find(pointers->known, key);
    if (known)
        return *known;
    hm_map_sweep(pointers->known, is_of_live_thread, pointers->program);
    return *(uint64_t *)hm_map_get(pointers->known, key) = find_control_block(pid, tid);
}
