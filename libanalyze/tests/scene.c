#include "tests/scene.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    PID = 1,
    PERIOD = 1000000,
    TRAP_TIME = 7000,
    BUDGET = 16,
    WORDS = 8,
    MAX_ACTORS = 8
};

void scene_add(Scene *scene, uint32_t tid, HmEvent event)
{
    event.time = scene->time;
    event.pid = PID;
    event.tid = tid;
    hm_writer_add(scene->writer, &event);
}

Scene scene_begin(void)
{
    Scene scene = {.fd = memfd_create("scene", 0), .code = SCENE_CODE};
    scene.writer = hm_writer_new(scene.fd, "scene");
    scene_add(
        &scene, 0,
        (HmEvent){.kind = HM_EVENT_START, .start = {.source = "watch", .line_size = 64, .period = PERIOD}});
    scene_add(
        &scene, 0,
        (HmEvent){
            .kind = HM_EVENT_MAPPING,
            .mapping = {.start = SCENE_LINE, .size = 4096, .flags = HM_MAPPING_WRITABLE, .path = "[heap]"}});
    return scene;
}

static HmAccess access_of(const Scene *scene, const Step *step)
{
    return (HmAccess){
        .address = SCENE_LINE + step->offset, .size = step->size, .flags = step->flags, .code = scene->code};
}

void scene_sample(Scene *scene, const Actor *actors, int rounds)
{
    for (int round = 0; round < rounds; round++, scene->time += PERIOD)
        for (const Actor *actor = actors; actor->tid; actor++)
            scene_add(scene, actor->tid,
                      (HmEvent){.kind = HM_EVENT_SAMPLE,
                                .sample = {.cpu = actor->cpu,
                                           .weight = PERIOD,
                                           .accesses = {1, {access_of(scene, actor->steps)}}}});
}

static void set_watches(Scene *scene, const Actor *actor, HmWatchEvent *watches)
{
    uint32_t anchor = actor->steps[0].offset / HM_WORD, first = anchor - anchor % WORDS;
    for (uint32_t slot = 0; slot < HM_MAX_WATCHES; slot++) {
        uint32_t word =
            slot ? first + (anchor + 1 + (3 * scene->windows + slot) % (WORDS - 1)) % WORDS : anchor;
        watches[slot] = (HmWatchEvent){scene->windows,     slot,  SCENE_LINE + word * HM_WORD, HM_WORD,
                                       HM_READ | HM_WRITE, BUDGET};
        scene_add(scene, actor->tid, (HmEvent){.kind = HM_EVENT_WATCH, .watch = watches[slot]});
    }
}

static void take_step(Scene *scene, const Actor *actor, const Step *step, HmWatchEvent *watches)
{
    HmSpan reach = {step->offset, step->size - (step->flags & HM_MASKED ? scene->masked_off : 0)};
    for (HmWatchEvent *watch = watches; watch < watches + HM_MAX_WATCHES; watch++) {
        if (!watch->budget || !hm_spans_overlap((HmSpan){watch->address - SCENE_LINE, watch->size}, reach))
            continue;
        watch->budget--;
        scene->time += TRAP_TIME;
        scene_add(scene, actor->tid,
                  (HmEvent){.kind = HM_EVENT_TRAP,
                            .trap = {actor->cpu, watch->window, watch->slot, access_of(scene, step)}});
    }
}

void scene_window(Scene *scene, const Actor *actors)
{
    HmWatchEvent watches[MAX_ACTORS][HM_MAX_WATCHES];
    scene->windows++;
    for (size_t i = 0; actors[i].tid; i++)
        set_watches(scene, &actors[i], watches[i]);
    for (int turn = 0; turn < BUDGET; turn++)
        for (size_t i = 0; actors[i].tid; i++)
            for (const Step *step = actors[i].steps; step->size; step++)
                take_step(scene, &actors[i], step, watches[i]);
    scene->time += 10 * PERIOD;
}

void scene_play(Scene *scene, const Actor *actors)
{
    scene_sample(scene, actors, 100);
    for (int i = 0; i < WORDS - 1; i++)
        scene_window(scene, actors);
}

HmReader *scene_end(Scene *scene)
{
    scene_add(scene, 0, (HmEvent){.kind = HM_EVENT_END});
    g_autoptr(GError) error = NULL;
    g_assert_true(hm_writer_flush(scene->writer, &error));
    hm_writer_free(scene->writer);
    HmReader *reader = hm_reader_open_fd(scene->fd, "scene", &error);
    g_assert_no_error(error);
    close(scene->fd);
    return reader;
}

HmProfile *scene_analyze(Scene *scene, uint32_t line_size)
{
    g_autoptr(HmReader) reader = scene_end(scene);
    g_autoptr(GError) error = NULL;
    HmProfile *profile = hm_analyze(reader, &(HmAnalysisOptions){.line_size = line_size}, &error);
    g_assert_no_error(error);
    return profile;
}
