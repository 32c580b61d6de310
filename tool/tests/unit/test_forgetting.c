/* What the recorder lets go of, with this process as the one that is followed. */
#include <fcntl.h>
#include <hitmap/layout.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/heap/origins.h"
#include "record/tracker.h"
#include "sources/perf/perf.h"
#include "tests/facts.h"

enum {
    PAGE = 4096,
    MANY = 5000,
};

typedef struct {
    int fd;
    HmJournal *journal;
    HmImages *images;
    HmBinaries *binaries;
    HmTracker *tracker;
} Recorder;

static Recorder start(void)
{
    Recorder recorder = {.fd = open("/dev/null", O_WRONLY)};
    recorder.journal = hm_journal_new(recorder.fd, "nowhere");
    hm_program_keep_only_the_present(recorder.journal->program);
    recorder.images = hm_images_new(hm_journal_sink(recorder.journal));
    recorder.binaries = hm_binaries_new(recorder.journal, recorder.images);
    recorder.tracker = hm_tracker_new(recorder.journal, recorder.binaries);
    hm_tracker_adopt(recorder.tracker, getpid());
    return recorder;
}

static void clear_recorder(Recorder *recorder)
{
    hm_tracker_free(recorder->tracker);
    hm_binaries_free(recorder->binaries);
    hm_images_free(recorder->images);
    hm_journal_free(recorder->journal);
    close(recorder->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recorder, clear_recorder)

static void catch_up_later(const Recorder *recorder)
{
    recorder->journal->now += 60 * HM_SECOND;
    hm_tracker_catch_up(recorder->tracker);
}

static void mappings_that_are_gone_are_dropped_once_there_are_many(void)
{
    g_auto(Recorder) recorder = start();
    const HmProcess *self = hm_program_live_process(recorder.journal->program, getpid());
    /* Nothing is ever mapped so low. */
    for (uint64_t at = PAGE; at < PAGE + MANY; at++)
        hm_tracker_add(recorder.tracker, &(HmRecord){.type = PERF_RECORD_MMAP2,
                                                     .pid = getpid(),
                                                     .mapping = {.start = at, .size = 1, .path = ""}});
    g_assert_nonnull(hm_intervals_at(self->mappings, PAGE));
    catch_up_later(&recorder);
    g_assert_null(hm_intervals_at(self->mappings, PAGE));
    g_assert_cmpuint(hm_intervals_count(self->mappings), <, MANY);
    g_assert_nonnull(hm_intervals_at(self->mappings, (uintptr_t)self));
}

static void an_exit_whose_record_was_lost_is_found(void)
{
    g_auto(Recorder) recorder = start();
    pid_t child = fork();
    if (!child)
        _exit(0);
    g_assert_cmpint(waitpid(child, NULL, 0), ==, child);
    hm_tracker_add(
        recorder.tracker,
        &(HmRecord){.type = PERF_RECORD_FORK, .pid = child, .tid = child, .parent = {getpid(), getpid()}});
    hm_tracker_add(recorder.tracker, &(HmRecord){.type = PERF_RECORD_LOST, .lost = 1});
    catch_up_later(&recorder);
    HmRecord record;
    g_assert_true(hm_tracker_next_lost_exit(recorder.tracker, &record));
    hm_tracker_add(recorder.tracker, &record);
    g_assert_null(hm_program_live_process(recorder.journal->program, child));
    g_assert_false(hm_tracker_next_lost_exit(recorder.tracker, &record));
}

static void a_regions_end_whose_record_was_lost_is_found(void)
{
    static long ended[8], lasting[8];
    HITMAP_REGION("ended", long, ended, 8);
    HITMAP_REGION("lasting", long, lasting, 8);
    g_auto(Recorder) recorder = start();
    const HmProgram *program = recorder.journal->program;
    const HmIntervals *regions =
        hm_program_regions(program, hm_program_live_process(program, getpid())->memory);
    g_assert_nonnull(hm_intervals_at(regions, (uintptr_t)ended));
    HITMAP_REGION_END(ended);
    hm_tracker_add(recorder.tracker, &(HmRecord){.type = PERF_RECORD_LOST, .lost = 1});
    catch_up_later(&recorder);
    g_assert_null(hm_intervals_at(regions, (uintptr_t)ended));
    g_assert_nonnull(hm_intervals_at(regions, (uintptr_t)lasting));
}

static void log_stack(HmOrigins *origins, uint32_t pid, uint64_t key)
{
    hm_origins_add(origins, &(HmLogRecord){.kind = HM_LOG_STACK,
                                           .pid = pid,
                                           .value = 1,
                                           .words = {key, 0, (uintptr_t)log_stack + 1}});
}

static void an_allocations_stack_lasts_while_a_fork_of_its_process_does(void)
{
    enum {
        PARENT = 1 << 24,
        CHILD,
        PASSING
    };
    g_auto(Recorder) recorder = start();
    HmJournal *journal = recorder.journal;
    HmOrigins *origins = hm_origins_new(journal, recorder.images);
    hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_EXEC, .pid = PARENT, .tid = PARENT});
    log_stack(origins, PARENT, 1);
    hm_journal_add(journal,
                   &(HmEvent){.kind = HM_EVENT_TASK, .pid = CHILD, .tid = CHILD, .task = {PARENT, PARENT}});
    hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_EXIT, .pid = PARENT, .tid = PARENT});
    for (uint64_t key = 2; key < MANY; key++) {
        hm_journal_add(journal, &(HmEvent){.kind = HM_EVENT_EXEC, .pid = PASSING, .tid = PASSING});
        log_stack(origins, PASSING, key);
    }
    const HmProcess *self = hm_program_live_process(journal->program, getpid());
    g_assert_cmpuint(hm_origins_site(origins, self, 1), !=, 0);
    g_assert_cmpuint(hm_origins_site(origins, self, 2), ==, 0);
    hm_origins_free(origins);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(mappings_that_are_gone_are_dropped_once_there_are_many);
    ADD_TEST(an_exit_whose_record_was_lost_is_found);
    ADD_TEST(a_regions_end_whose_record_was_lost_is_found);
    ADD_TEST(an_allocations_stack_lasts_while_a_fork_of_its_process_does);
    return g_test_run();
}
