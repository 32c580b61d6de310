/* A file that is cut anywhere reports what it has and says that it is incomplete, or is refused with a
 * reason. */
#include <glob.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/writer.h"
#include "render/render.h"
#include "targets.h"

static const HmAnalysisOptions options = {.symfs = CORPUS "/tables", .no_extract = true};

typedef struct {
    size_t count;
    bool has_end;
} Events;

static bool count_event(const HmEvent *event, void *context, G_GNUC_UNUSED GError **error)
{
    Events *events = context;
    events->count++;
    events->has_end |= event->kind == HM_EVENT_END;
    return true;
}

static HmProfile *analyze(int fd)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(HmReader) reader = hm_reader_open_fd(fd, "cut", &error);
    HmProfile *profile = reader ? hm_analyze(reader, &options, &error) : NULL;
    g_assert_no_error(error);
    return profile;
}

/* Fewer events may leave a line unconfirmed, but must not give it another verdict. */
static void assert_no_other_verdict(const HmProfile *part, const HmProfile *whole)
{
    for (guint i = 0; i < part->lines->len; i++) {
        const HmLine *line = part->lines->pdata[i];
        bool agrees = line->sharing == HM_SHARING_UNCONFIRMED;
        for (guint j = 0; j < whole->lines->len; j++) {
            const HmLine *same = whole->lines->pdata[j];
            agrees |= same->address == line->address && same->sharing == line->sharing;
        }
        g_assert_true(agrees);
    }
}

/* Returns its samples. */
static uint64_t assert_reports_a_part(int fd, const HmProfile *whole)
{
    g_autoptr(HmProfile) part = analyze(fd);
    g_autoptr(GString) text = g_string_new(NULL);
    hm_render_text(part, &(HmRenderOptions){0}, text);
    g_assert_false(part->complete);
    g_assert_nonnull(strstr(text->str, "cut short"));
    g_assert_cmpuint(part->totals.samples, <=, whole->totals.samples);
    assert_no_other_verdict(part, whole);
    return part->totals.samples;
}

static int copy_of(const char *path, size_t *size)
{
    g_autofree char *bytes = NULL;
    g_assert_true(g_file_get_contents(path, &bytes, size, NULL));
    int fd = memfd_create("cut", 0);
    g_assert_cmpint(write(fd, bytes, *size), ==, *size);
    return fd;
}

/* The analysis knows only the events, so it runs again only where a cut takes some away. */
static void cut_at_every_byte(const void *path)
{
    size_t size, last_count = SIZE_MAX, reports = 0;
    int fd = copy_of(path, &size);
    g_autoptr(HmProfile) whole = analyze(fd);
    g_assert_true(whole->complete);
    bool is_perf = strstr(path, CORPUS), is_pipe = g_str_has_suffix(path, "pipe");
    for (bool was_refused = false; size--;) {
        g_assert_cmpint(ftruncate(fd, size), ==, 0);
        g_autoptr(GError) error = NULL;
        g_autoptr(HmReader) reader = hm_reader_open_fd(fd, "cut", &error);
        Events events = {0};
        if (!reader || !hm_reader_replay_with(reader, &(HmReplayOptions){.skip_binaries = true}, count_event,
                                              &events, &error)) {
            /* A perf.data is refused once it has no sample left, and a recording only when it has no byte. */
            g_assert_true(is_perf || size == 0);
            g_assert_true(strstr(error->message, "cut short") ||
                          strstr(error->message, "no memory samples") || strstr(error->message, "is empty") ||
                          size < sizeof(uint64_t));
            was_refused = true;
            continue;
        }
        g_assert_false(was_refused);
        /* Nothing marks the end of perf's pipe form, so a cut between two records cannot be seen. */
        g_assert_true(!events.has_end || is_pipe);
        if (!events.has_end && events.count != last_count) {
            uint64_t samples = assert_reports_a_part(fd, whole);
            g_assert_true(reports++ || !is_perf || samples == whole->totals.samples);
            last_count = events.count;
        }
    }
    g_assert_cmpuint(reports, >, 0);
    close(fd);
}

typedef struct {
    int fd;
    HmWriter *writer;
    const HmProfile *whole;
    uint32_t last_kind;
    uint64_t samples;
} Copy;

static bool copy_event(const HmEvent *event, void *context, GError **error)
{
    Copy *copy = context;
    if (event->kind != copy->last_kind) {
        g_assert_true(hm_writer_flush(copy->writer, error));
        uint64_t samples = assert_reports_a_part(copy->fd, copy->whole);
        g_assert_cmpuint(samples, >=, copy->samples);
        copy->samples = samples;
    }
    copy->last_kind = event->kind;
    hm_writer_add(copy->writer, event);
    return true;
}

/* In another run a frame could have ended at any event. */
static void cut_wherever_the_kind_of_event_changes(const void *path)
{
    g_autoptr(HmReader) reader = hm_reader_open(path, NULL);
    g_autoptr(HmProfile) whole = hm_analyze(reader, &options, NULL);
    int fd = memfd_create("cut", 0);
    g_autoptr(HmWriter) writer = hm_writer_new(fd, "cut");
    Copy copy = {.fd = fd, .writer = writer, .whole = whole};
    g_assert_true(hm_reader_replay(reader, copy_event, &copy, NULL));
    g_assert_cmpuint(copy.samples, ==, whole->totals.samples);
    close(fd);
}

static void add_tests(const char *pattern, const char *name, GTestDataFunc test)
{
    glob_t found;
    g_assert_cmpint(glob(pattern, GLOB_BRACE, NULL, &found), ==, 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        g_autofree char *title = g_strconcat(name, found.gl_pathv[i] + strlen(SOURCE_ROOT), NULL);
        g_test_add_data_func_full(title, g_strdup(found.gl_pathv[i]), test, g_free);
    }
    globfree(&found);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    add_tests(FORMATS "/recording-*/*", "/bytes", cut_at_every_byte);
    add_tests(FORMATS "/recording-*/*", "/events", cut_wherever_the_kind_of_event_changes);
    add_tests(CORPUS "/perf-data/{file,compressed,old-big-endian-pipe}", "/bytes", cut_at_every_byte);
    return g_test_run();
}
