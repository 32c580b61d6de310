#include "sources/model/ring.h"

#include <limits.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/procfs.h"
#include "record/pointers.h"

enum {
    EVENT_WORDS = 2048,
    KEPT_FOR_THE_END = 8 << 10, /* bytes of the size limit, for source lines and notes */
    STACK_GROWTH = 8 << 20,
    LONGEST_MESSAGE = (sizeof(HmMessage) + PATH_MAX) / sizeof(uint64_t) + 1,
};

static uint64_t word_at(const HmRingReader *reader, uint32_t index)
{
    return reader->arena->ring[index % HM_RING_WORDS];
}

static void wake_runtime(HmArena *arena)
{
    syscall(SYS_futex, &arena->consumed, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void hm_ring_reader_hang_up(HmRingReader *reader)
{
    reader->arena->unheard = true;
    wake_runtime(reader->arena);
}

static bool has_room(HmRingReader *reader, size_t bytes)
{
    HmWriter *writer = reader->journal->writer;
    /* What is not yet written counts as if it would not compress. */
    if (hm_writer_size(writer) + bytes + KEPT_FOR_THE_END > reader->most_bytes)
        hm_writer_flush(writer, NULL);
    return hm_writer_size(writer) + bytes + KEPT_FOR_THE_END <= reader->most_bytes;
}

static void record_words(HmRingReader *reader)
{
    GByteArray *words = reader->words;
    if (words->len && !reader->is_full && !has_room(reader, words->len)) {
        reader->is_full = true;
        hm_journal_add(reader->journal, &(HmEvent){.kind = HM_EVENT_TRACE_LIMIT});
        g_autofree char *size = g_format_size_full(reader->most_bytes, G_FORMAT_SIZE_IEC_UNITS);
        hm_journal_note(reader->journal,
                        "The recording reached its size limit of %s, and the rest of the run is not in it. "
                        "--max-size raises the limit.",
                        size);
    }
    if (words->len && !reader->is_full)
        hm_journal_add(reader->journal,
                       &(HmEvent){.kind = HM_EVENT_TRACE, .trace = {words->data, words->len}});
    g_byte_array_set_size(words, 0);
}

uint32_t hm_ring_reader_code(const HmRingReader *reader, const HmProcess *process, uint64_t address)
{
    if (!process || !address)
        return 0;
    HmLocation at = hm_images_locate(reader->images, process, address);
    return hm_images_code(reader->images, &at, -1);
}

static void add_mapping(HmRingReader *reader, uint32_t pid, HmMappingEvent mapping)
{
    hm_tracker_add(reader->tracker, &(HmRecord){.type = PERF_RECORD_MMAP2, .pid = pid, .mapping = mapping});
}

/* The kernel grows the first stack without a system call. */
static void extend_stack(HmRingReader *reader, const HmProcess *process)
{
    for (const HmInterval *at = hm_intervals_from(process->mappings, 0); at;
         at = hm_intervals_from(process->mappings, at->end)) {
        if (!g_str_equal(((const HmMapping *)at->value)->path, "[stack]"))
            continue;
        const HmInterval *below = hm_intervals_before(process->mappings, at->start);
        uint64_t start = MAX(below ? below->end : 0, MIN(at->start, at->end - STACK_GROWTH));
        add_mapping(
            reader, process->pid,
            (HmMappingEvent){
                .start = start, .size = at->end - start, .flags = HM_MAPPING_WRITABLE, .path = "[stack]"});
        return;
    }
}

static void seek_arena(const HmMappingEvent *mapping, void *found)
{
    *(bool *)found |= g_str_has_prefix(mapping->path, "/memfd:" HM_ARENA_NAME);
}

bool hm_task_has_arena(uint32_t tid)
{
    bool found = false;
    hm_proc_mappings(tid, seek_arena, &found);
    return found;
}

static void read_pointers(HmRingReader *reader, HmProcess *process)
{
    if (process)
        hm_pointers_refresh(reader->journal, process, &(HmPointerSchedule){0});
}

static void welcome(HmRingReader *reader, uint32_t pid)
{
    reader->programs++;
    if (!hm_task_has_arena(pid))
        return;
    hm_tracker_adopt(reader->tracker, pid);
    extend_stack(reader, hm_program_process(reader->journal->program, pid));
}

static void remap(HmRingReader *reader, const HmProcess *process, const HmMessage *message)
{
    const HmMapping *old = process ? hm_intervals_at(process->mappings, message->offset) : NULL;
    /* A shared one's identity is not kept in the program, so /proc has to give it again. */
    if (old && old->memory)
        hm_tracker_missed(reader->tracker, process->pid);
    else if (old)
        add_mapping(reader, process->pid,
                    (HmMappingEvent){.start = message->start,
                                     .size = message->size,
                                     .offset = old->offset + message->offset - old->start,
                                     .flags = old->flags,
                                     .path = old->path});
    hm_tracker_catch_up(reader->tracker);
}

static const char *const remarks[HM_REMARK_COUNT] = {
    [HM_REMARK_TOO_MANY_THREADS] = "The model has 1,024 cores besides the first thread's, so the program was "
                                   "refused a further thread or process (EAGAIN).",
    [HM_REMARK_BLOCKED] = "A thread slept in a system call that the model does not order, while others ran "
                          "on. The counts may vary between runs.",
    [HM_REMARK_PREEMPTED] = "A thread spun or worked for long in code that is not instrumented, and lost its "
                            "turn by the real clock. The counts may vary between runs.",
    [HM_REMARK_ARRIVED] = "A program started while other threads ran, at a moment that the kernel chose. The "
                          "counts may vary between runs.",
    [HM_REMARK_KERNEL_TIMER] =
        "The program set a timer that follows the real clock. The counts may vary between runs.",
    [HM_REMARK_REAL_CLOCKS] = "The executable itself was not linked by hitmap cc, so it reads the real "
                              "clocks. The counts may vary between runs.",
};

static void take_message(HmRingReader *reader, const HmMessage *message, const char *text)
{
    HmProcess *process = hm_program_live_process(reader->journal->program, message->pid);
    HmRecord news = {.pid = message->pid,
                     .tid = message->tid,
                     .text = text,
                     .parent = {message->parent_pid, message->parent_tid}};
    switch (message->kind) {
    case HM_MESSAGE_JOIN:
        welcome(reader, message->pid);
        break;
    case HM_MESSAGE_TASK:
        news.type = PERF_RECORD_FORK;
        break;
    case HM_MESSAGE_NAME:
        news = (HmRecord){.type = PERF_RECORD_COMM, .pid = news.pid, .tid = news.tid, .text = text};
        break;
    case HM_MESSAGE_EXIT:
        news.type = PERF_RECORD_EXIT;
        break;
    case HM_MESSAGE_MAP:
        add_mapping(reader, message->pid,
                    (HmMappingEvent){message->start, message->size, message->offset, message->device,
                                     message->inode, message->flags, text, 0, 0});
        break;
    case HM_MESSAGE_REMAP:
        remap(reader, process, message);
        break;
    case HM_MESSAGE_HEAP:
        if (reader->heap)
            hm_heap_follower_record(reader->heap, message->start, message->tid);
        break;
    case HM_MESSAGE_LOOK:
        read_pointers(reader, process);
        break;
    default:
        if (message->flags < HM_REMARK_COUNT)
            hm_journal_note(reader->journal, "%s", remarks[message->flags]);
    }
    if (news.type)
        hm_tracker_add(reader->tracker, &news);
    if (message->kind == HM_MESSAGE_JOIN ||
        (message->kind == HM_MESSAGE_MAP && message->flags & HM_MAPPING_EXECUTABLE))
        reader->arena->wants_looks |= hm_pointers_are_bound(
            reader->journal, hm_program_process(reader->journal->program, message->pid));
}

/* Both return the words that follow the command, or -1 if it makes no sense. */
static int64_t read_message(HmRingReader *reader, uint32_t at, uint32_t left)
{
    union {
        uint64_t words[LONGEST_MESSAGE + 1];
        HmMessage message;
    } copy;
    uint64_t count = hm_word_operand(word_at(reader, at));
    if (count > MIN(left, LONGEST_MESSAGE) || count * sizeof(uint64_t) <= sizeof(HmMessage))
        return -1;
    for (uint32_t i = 0; i < count; i++)
        copy.words[i] = word_at(reader, at + 1 + i);
    copy.words[count] = 0;
    record_words(reader);
    if (!reader->is_full)
        take_message(reader, &copy.message, (const char *)copy.words + sizeof(HmMessage));
    return count;
}

static int64_t read_site(HmRingReader *reader, uint32_t at, uint32_t left)
{
    if (!left)
        return 0;
    const HmThread *thread = hm_program_live_thread(reader->journal->program, reader->tid);
    uint64_t words[] = {word_at(reader, at), hm_ring_reader_code(reader, thread ? thread->process : NULL,
                                                                 word_at(reader, at + 1))};
    HmSiteOperand site = hm_word_site_operand(words[0]);
    reader->writes[site.site] = site.flags & HM_WRITE;
    g_byte_array_append(reader->words, (const uint8_t *)words, sizeof words);
    return 1;
}

/* Copies words that go into the trace as they are, and returns how many there were. */
static uint32_t copy_plain_words(HmRingReader *reader, const uint64_t *words, uint32_t most)
{
    uint64_t accesses = 0, stirs = 0;
    uint32_t count = 0;
    for (; count < most; count++) {
        uint64_t word = words[count];
        if (hm_word_site(word)) {
            accesses++;
            stirs |= word >> HM_TRACE_STEP_SHIFT |
                     (reader->writes[hm_word_site(word)] && !(word & HM_TRACE_SILENT));
        } else if (hm_word_command(word) == HM_TRACE_THREAD) {
            reader->tid = hm_word_operand(word);
        } else if (hm_word_command(word) != HM_TRACE_SIZE) {
            break;
        }
    }
    reader->accesses += accesses;
    reader->still_accesses = stirs ? 0 : reader->still_accesses + accesses;
    g_byte_array_append(reader->words, (const uint8_t *)words, count * sizeof *words);
    return count;
}

void hm_ring_reader_drain(HmRingReader *reader, uint32_t end)
{
    HmArena *arena = reader->arena;
    uint32_t at = arena->consumed;
    bool is_sound = end - at <= HM_RING_WORDS, had_given_up = arena->gave_up;
    while (at != end && is_sound && !reader->is_full) {
        uint32_t most = MIN(MIN(end - at, HM_RING_WORDS - at % HM_RING_WORDS), EVENT_WORDS);
        uint32_t plain = copy_plain_words(reader, &arena->ring[at % HM_RING_WORDS], most);
        /* If this process was stopped just now, the runtime may have gone on to write over those words. */
        if (arena->gave_up != had_given_up) {
            g_byte_array_set_size(reader->words, 0);
            break;
        }
        at += plain;
        if (plain < most) {
            uint32_t command = hm_word_command(word_at(reader, at));
            int64_t more = command == HM_TRACE_SITE      ? read_site(reader, at, end - at - 1)
                           : command == HM_TRACE_MESSAGE ? read_message(reader, at, end - at - 1)
                                                         : -1;
            is_sound = more >= 0;
            at += 1 + more;
        }
        if (reader->words->len >= EVENT_WORDS * sizeof(uint64_t))
            record_words(reader);
    }
    record_words(reader);
    if (!is_sound) {
        reader->is_full = true;
        hm_journal_add(reader->journal, &(HmEvent){.kind = HM_EVENT_TRACE_LIMIT});
        hm_journal_note(
            reader->journal,
            "The program wrote over the model's memory, and the rest of the run is not in the recording.");
    }
    arena->consumed = end;
    if (reader->is_full)
        arena->unheard = true;
    wake_runtime(arena);
}
