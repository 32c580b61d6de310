/*
 * Writes what no runtime would into the memory that hitmap shares with a program.
 *
 *     scribbler heap          records of every kind with wild values
 *     scribbler model PID     the same; then it claims that PID has joined, and is in a deadlock, until the
 * input ends
 */
#include <err.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/heap/pool.h"
#include "inject/model/arena.h"

enum {
    CHUNKS = 64,
    MESSAGES = 4000,
    NO_SUCH_PID = 1 << 23
};

static void *map_shared(const char *variable, size_t size)
{
    int fd = open(getenv(variable) ?: "", O_RDWR);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED || ftruncate(fd, 0) == 0)
        errx(1, "%s is missing, or can be cut short", variable);
    return memory;
}

/* Of any magnitude, from either end. */
static uint64_t wild(void)
{
    uint64_t value = ((uint64_t)mrand48() << 32 ^ mrand48()) >> lrand48() % 64;
    return lrand48() % 4 ? value : ~value;
}

static int32_t some_pid(void)
{
    return lrand48() % 4 ? getpid() : NO_SUCH_PID + lrand48() % 4;
}

static void scribble_on_heap_log(void)
{
    static const int lengths[] = {
        [HM_LOG_ALLOCATE] = 2, [HM_LOG_FREE] = 0, [HM_LOG_KEEP] = 0, [HM_LOG_STACK] = 5, [HM_LOG_THREAD] = 4};
    HmPool *pool = map_shared(HM_POOL_VARIABLE, sizeof *pool);
    for (HmChunk *chunk = pool->chunks + CHUNKS; chunk < pool->chunks + 2L * CHUNKS; chunk++) {
        uint32_t used = 0;
        while (used < HM_CHUNK_WORDS - 8) {
            uint64_t kind = HM_LOG_ALLOCATE + lrand48() % HM_LOG_THREAD;
            uint64_t value = kind == HM_LOG_STACK && lrand48() % 50 ? 3 : wild() & HM_LOG_VALUE_MASK;
            chunk->words[used++] = lrand48() % 200 ? hm_pool_stamp(pool->counts_cycles) : wild();
            chunk->words[used++] = kind << HM_LOG_KIND_SHIFT | value;
            for (int i = 0; i < lengths[kind]; i++)
                chunk->words[used++] = wild();
        }
        chunk->pid = some_pid();
        chunk->used = lrand48() % 8 ? used : wild();
        chunk->sealed = true;
    }
    pool->taken[1] = UINT64_MAX;
    while (!pool->given_back)
        usleep(1000);
}

static void tell(HmArena *arena, HmMessage message, const char *text)
{
    struct {
        HmMessage message;
        char text[16];
    } whole = {message, ""};
    memcpy(whole.text, text, strnlen(text, sizeof whole.text));
    arena->ring[arena->head] = hm_command_word(HM_TRACE_MESSAGE, sizeof whole / sizeof(uint64_t));
    memcpy(&arena->ring[arena->head + 1], &whole, sizeof whole);
    arena->head += 1 + sizeof whole / sizeof(uint64_t);
}

static void scribble_on_arena(int32_t stranger)
{
    static const char *const texts[] = {"", "/dev/zero", "/proc/kcore", "[stack]", "no end to this text"};
    HmArena *arena = map_shared(HM_ARENA_VARIABLE, sizeof *arena);
    tell(arena, (HmMessage){.kind = HM_MESSAGE_JOIN, .pid = getpid(), .tid = getpid()}, "");
    tell(arena, (HmMessage){.kind = HM_MESSAGE_JOIN, .pid = stranger, .tid = stranger}, "");
    for (int i = 0; i < MESSAGES; i++)
        tell(arena,
             (HmMessage){lrand48() % (HM_MESSAGE_HEAP + 2), some_pid(), some_pid(), some_pid(), some_pid(),
                         wild(), wild(), wild(), wild(), wild(), wild()},
             texts[lrand48() % 5]);
    arena->published = arena->head;

    arena->processes[0] = (HmProcessSlot){.pid = stranger, .alarm = HM_NEVER};
    arena->slots[0] = (HmSlot){.state = HM_SLOT_WAITING,
                               .tid = stranger,
                               .wait = {.ticket = 1, .deadline = HM_NEVER, .kind = HM_WAIT_MUTEX}};
    arena->slots_used = 1;
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 10) == 0)
        arena->sweeps++;
    arena->published = arena->head += 3 * HM_RING_WORDS;
}

int main(int argc, char **argv)
{
    if (argc > 2)
        scribble_on_arena((int32_t)strtol(argv[2], NULL, 10));
    else
        scribble_on_heap_log();
    return 0;
}
