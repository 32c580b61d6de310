/* The parts of the perf.data reader that move bytes about, here so that the sanitizers see them. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/cpu_list.h"
#include "input/perf/file.h"
#include "input/perf/queue.h"
#include "profile/profile.h"
#include "tests/facts.h"

#define LOCKED_HITM 0x1066a800842ULL

static const struct perf_event_attr attributes = {
    .size = sizeof attributes,
    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                   PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_DATA_SRC};

typedef struct {
    struct perf_event_header header;
    uint64_t ip;
    uint32_t pid, tid;
    uint64_t time, address, depth, caller, data_source;
} Sample;

static Sample sample_of(uint32_t tid, uint64_t time, uint64_t address)
{
    return (Sample){
        {PERF_RECORD_SAMPLE, 0, sizeof(Sample)}, 0x1000, 1, tid, time, address, 1, 0, LOCKED_HITM};
}

static void records_leave_the_queue_by_time_and_then_as_they_came(void)
{
    enum {
        COUNT = 5000,
        HORIZON = 300
    };
    HmRecordFormat format = hm_record_format(&attributes);
    g_autoptr(HmRecordQueue) queue = hm_record_queue_new();
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (uint32_t i = 0; i < COUNT; i++) {
        Sample sample = sample_of(i, i < COUNT / 2 ? i / 4 : (uint32_t)g_rand_int_range(random, 0, 600), 0);
        hm_record_queue_add(queue, &format, &sample, sizeof sample, sample.time);
    }
    uint64_t count = 0, next = 0;
    for (int late = 0; late <= 1; late++)
        for (HmRecord record; hm_record_queue_next(queue, late ? UINT64_MAX : HORIZON, &record); count++) {
            g_assert_cmpint(record.time > HORIZON, ==, late);
            g_assert_cmpuint(record.time * COUNT + record.tid, >=, next);
            next = record.time * COUNT + record.tid + 1;
        }
    g_assert_cmpuint(count, ==, COUNT);
    g_assert_cmpuint(hm_record_queue_bytes(queue), ==, 0);
}

static void a_sample_that_lacks_any_byte_does_not_decode(void)
{
    HmRecordFormat format = hm_record_format(&attributes);
    Sample sample = sample_of(1, 2, 3);
    for (size_t size = sizeof sample.header; size <= sizeof sample; size++) {
        g_autofree void *bytes = g_memdup2(&sample, size);
        HmRecord record;
        g_assert_cmpint(hm_record_decode(&format, bytes, size, &record), ==, size == sizeof sample);
    }
}

static void append_record(GByteArray *file, uint32_t type, const void *body, size_t size)
{
    struct perf_event_header header = {type, 0, sizeof header + size};
    g_byte_array_append(g_byte_array_append(file, (void *)&header, sizeof header), body, size);
}

/* In pipe form: two threads that update neighbouring words. */
static GByteArray *small_file(void)
{
    const uint64_t header[] = {0x32454c4946524550, 16};
    GByteArray *file = g_byte_array_append(g_byte_array_new(), (const void *)header, sizeof header);
    append_record(file, HM_PERF_ATTRIBUTES, &attributes, sizeof attributes);
    const struct {
        uint32_t pid, tid;
        uint64_t start, size, offset;
        char path[8];
    } mapping = {1, 1, 0x1000, 0x1000, 0, "[heap]"};
    append_record(file, PERF_RECORD_MMAP, &mapping, sizeof mapping);
    for (uint32_t i = 0; i < 20; i++) {
        Sample sample = sample_of(1 + i % 2, 100 + i, 0x1000 + i % 2 * 8);
        g_byte_array_append(file, (void *)&sample, sizeof sample);
    }
    return file;
}

static HmProfile *analyze(const GByteArray *file, GError **error)
{
    int fd = memfd_create("perf.data", 0);
    g_assert_cmpint(write(fd, file->data, file->len), ==, file->len);
    g_autoptr(HmReader) reader = hm_reader_open_fd(fd, "perf.data", error);
    close(fd);
    return reader ? hm_analyze(reader, &(HmAnalysisOptions){0}, error) : NULL;
}

static void a_file_with_any_byte_changed_gives_a_profile_or_an_error(void)
{
    g_autoptr(GByteArray) file = small_file();
    g_autoptr(HmProfile) whole = analyze(file, NULL);
    g_assert_cmpint(((HmLine *)whole->lines->pdata[0])->sharing, ==, HM_SHARING_FALSE);
    for (size_t at = 0; at < file->len / 3; at++)
        for (unsigned bits = 0x01; bits <= 0xff; bits += 0x7f) {
            file->data[at] ^= bits;
            g_autoptr(GError) error = NULL;
            g_autoptr(HmProfile) profile = analyze(file, &error);
            g_assert_true(!profile != !error);
            file->data[at] ^= bits;
        }
}

static void a_list_of_cpus_ends_at_the_most_that_linux_has(void)
{
    HmCpuSet cpus = hm_cpu_list_parse("1,64-65,8191-99999999999\n");
    const uint32_t expected[] = {1, 64, 65, 8191, HM_MAX_CPUS};
    for (uint32_t i = 0, from = 0; i < G_N_ELEMENTS(expected); from = expected[i++] + 1)
        g_assert_cmpuint(hm_cpu_set_next(&cpus, from), ==, expected[i]);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    ADD_TEST(records_leave_the_queue_by_time_and_then_as_they_came);
    ADD_TEST(a_sample_that_lacks_any_byte_does_not_decode);
    ADD_TEST(a_file_with_any_byte_changed_gives_a_profile_or_an_error);
    ADD_TEST(a_list_of_cpus_ends_at_the_most_that_linux_has);
    return g_test_run();
}
