#include "tests/simulator.h"

#include <sys/mman.h>
#include <unistd.h>

#include "events/writer.h"
#include "schedule/backend.h"

#define FIRST_LINE 0x10000000ULL
#define MEMORY_SIZE (1ULL << 40)
#define TICK 50000ULL
#define WINDOW_TICK 10000ULL /* about what a trap takes, so a thread has one at most in each */
#define TIME_SLICE (3 * HM_MILLISECOND)
#define ACCESS_TIME 50.0
#define SIBLINGS_PART 0.2 /* of the time that a line takes to pass between cores */

enum {
    PID = 1,
    LINE_SIZE = 64,
    WORDS = LINE_SIZE / HM_WORD,
    PRIVATE_CODE = 1000,
    READ_ONLY_CODE,
    /* The recorder's nanoseconds, as on a guest with two CPUs. */
    WORK_PER_STOP = 8000,
    WORK_PER_WATCHED_THREAD = 150000,
};

static const HmCostModel costs = {.sample = 8000,
                                  .trap = 8000,
                                  .clock_switch = 4000,
                                  .watch_switch = 1600,
                                  .idle_switch = 2000,
                                  .task = 12000};

/* A place in the program that one thread after another fills. */
typedef struct {
    uint32_t tid;
    uint64_t born;
    uint64_t until_sample; /* of its running time */
    HmThreadPlan *watches; /* in the open window, with the budgets that are left; or NULL */
} Lane;

struct Simulator {
    SimulatedProgram plays;
    GRand *random;
    int fd;
    HmWriter *writer;
    HmProgram *program;
    HmScheduler *scheduler;
    Lane *lanes;
    GArray *pending; /* HmEvent, until the next draining */
    uint32_t busy_cpus, last_tid, most_lines;
    uint64_t now, drained, next_step, own;
    double intrusion;
    HmClock clock;
    HmWindowPlan window, unspent;
    bool window_is_open;
};

static void record(Simulator *simulator, const HmEvent *event)
{
    hm_program_apply(simulator->program, event, NULL);
    hm_writer_add(simulator->writer, event);
    hm_scheduler_add(simulator->scheduler, event);
}

static void happen(Simulator *simulator, const Lane *lane, HmEvent event)
{
    event.time = simulator->now;
    event.pid = PID;
    event.tid = lane->tid;
    g_array_append_val(simulator->pending, event);
}

/* A thread's accesses of one kind: to the same word of each of a run of lines. */
typedef struct {
    uint64_t first_line, lines;
    HmAccess access; /* its address is the offset in a line */
    double part;     /* of the thread's time */
} Habit;

enum {
    HABITS = 4
};

static void find_habits(const Simulator *simulator, const Lane *lane, Habit *habits)
{
    const SimulatedProgram *plays = &simulator->plays;
    uint64_t index = lane - simulator->lanes, cause = index % plays->causes, rank = index / plays->causes;
    bool is_private = plays->sharing >= SIMULATED_PADDED;
    uint64_t run = cause + plays->causes * (is_private ? rank + 1 : rank / WORDS),
             half = plays->background_lines / 2;
    uint64_t background = (uint64_t)plays->lines * (plays->threads + 2 * plays->causes);
    bool is_cheap = is_private || (plays->has_smt && simulator->busy_cpus == 2);
    double part = plays->part * (is_cheap ? SIBLINGS_PART : 1), rest = half ? (1 - part) / 2 : 0;
    HmAccess update = {.address = plays->sharing == SIMULATED_TRUE_SHARING ? 0 : rank % WORDS * HM_WORD,
                       .size = HM_WORD,
                       .flags = HM_READ | HM_WRITE | HM_ATOMIC,
                       .code = cause + 1};
    habits[0] = (Habit){run * plays->lines, plays->lines, update, part};
    if (plays->dwell)
        habits[0] =
            (Habit){run * plays->lines + simulator->now / plays->dwell % plays->lines, 1, update, part};
    habits[1] = (Habit){cause * plays->lines, 2, update, plays->sharing == SIMULATED_BORDERS ? part / 4 : 0};
    habits[2] = (Habit){background, half, {.size = HM_WORD, .flags = HM_READ, .code = READ_ONLY_CODE}, rest};
    habits[3] = (Habit){background + (index + 1) * half,
                        half,
                        {.size = HM_WORD, .flags = HM_READ | HM_WRITE, .code = PRIVATE_CODE},
                        rest};
}

static HmAccess access_on(const Habit *habit, uint64_t line)
{
    HmAccess access = habit->access;
    access.address += FIRST_LINE + line * LINE_SIZE;
    return access;
}

static void take_sample(Simulator *simulator, const Lane *lane, uint32_t cpu)
{
    HmEvent event = {.kind = HM_EVENT_SAMPLE, .sample.cpu = cpu};
    hm_scheduler_weigh_sample(simulator->scheduler, simulator->clock, &event.sample);
    Habit habits[HABITS];
    find_habits(simulator, lane, habits);
    double draw = g_rand_double(simulator->random);
    for (const Habit *habit = habits; habit < habits + HABITS && draw >= 0; habit++)
        if ((draw -= habit->part) < 0)
            event.sample.accesses =
                (HmAccesses){1,
                             {access_on(habit, habit->first_line + g_rand_int_range(simulator->random, 0,
                                                                                    (gint32)habit->lines))}};
    simulator->intrusion += costs.sample;
    happen(simulator, lane, event);
}

static bool fires(Simulator *simulator, const HmWatchEvent *watch, const Habit *habit)
{
    uint64_t line = (watch->address - FIRST_LINE) / LINE_SIZE;
    return watch->budget && watch->flags & habit->access.flags && line - habit->first_line < habit->lines &&
           hm_spans_overlap((HmSpan){watch->address % LINE_SIZE, watch->size},
                            (HmSpan){habit->access.address, habit->access.size}) &&
           g_rand_double(simulator->random) < WINDOW_TICK / ACCESS_TIME * habit->part / (double)habit->lines;
}

static void take_traps(Simulator *simulator, const Lane *lane, uint32_t cpu)
{
    Habit habits[HABITS];
    find_habits(simulator, lane, habits);
    for (HmWatchEvent *watch = lane->watches->watches; watch < lane->watches->watches + lane->watches->count;
         watch++)
        for (const Habit *habit = habits; habit < habits + HABITS; habit++)
            if (fires(simulator, watch, habit)) {
                watch->budget--;
                simulator->intrusion += costs.trap;
                HmAccess access = access_on(habit, (watch->address - FIRST_LINE) / LINE_SIZE);
                happen(simulator, lane,
                       (HmEvent){.kind = HM_EVENT_TRAP, .trap = {cpu, watch->window, watch->slot, access}});
            }
}

static void start_thread(Simulator *simulator, Lane *lane)
{
    if (lane->tid)
        happen(simulator, lane, (HmEvent){.kind = HM_EVENT_EXIT});
    *lane = (Lane){.tid = ++simulator->last_tid, .born = simulator->now};
    simulator->intrusion += costs.task;
    happen(simulator, lane, (HmEvent){.kind = HM_EVENT_TASK, .task = {PID, PID}});
}

/* Each CPU has a queue of threads, which take turns in an order of its own. */
static Lane *lane_on(const Simulator *simulator, uint32_t cpu)
{
    uint32_t queued = (simulator->plays.threads - cpu - 1) / simulator->busy_cpus + 1;
    uint64_t slice = (simulator->now + cpu * TIME_SLICE / simulator->busy_cpus) / TIME_SLICE;
    uint64_t mixed = (slice * simulator->busy_cpus + cpu) * 0x9e3779b97f4a7c15ULL;
    mixed = (mixed ^ mixed >> 32) * 0x9e3779b97f4a7c15ULL;
    return &simulator->lanes[cpu + (mixed >> 32) % queued * simulator->busy_cpus];
}

static void run_cpu(Simulator *simulator, uint32_t cpu, uint64_t tick)
{
    Lane *lane = lane_on(simulator, cpu);
    if (simulator->plays.life && simulator->now - lane->born >= simulator->plays.life)
        start_thread(simulator, lane);
    if (lane->watches)
        take_traps(simulator, lane, cpu);
    if (simulator->clock == HM_CLOCK_NONE)
        return;
    uint64_t period = hm_scheduler_period(simulator->scheduler, simulator->clock);
    lane->until_sample = MIN(lane->until_sample ?: period, period);
    if (lane->until_sample <= tick) {
        take_sample(simulator, lane, cpu);
        lane->until_sample += period;
    }
    lane->until_sample -= tick;
}

static void describe(void *backend, HmSituation *situation)
{
    const Simulator *simulator = backend;
    situation->now = simulator->now;
    situation->own = simulator->own;
    situation->has_fast_clock = situation->may_rest = true;
}

static void drain(void *backend)
{
    Simulator *simulator = backend;
    for (size_t i = 0; i < simulator->pending->len; i++)
        record(simulator, &g_array_index(simulator->pending, HmEvent, i));
    simulator->own += (uint64_t)simulator->pending->len * WORK_PER_STOP;
    g_array_set_size(simulator->pending, 0);
    simulator->drained = simulator->now;
    record(simulator, &(HmEvent){.kind = HM_EVENT_COVERAGE,
                                 .time = simulator->now,
                                 .coverage.user = simulator->now * simulator->busy_cpus});
}

static void set_clock(void *backend, HmClock clock)
{
    ((Simulator *)backend)->clock = clock;
}

static HmOutcome open_window(void *backend, HmWindowPlan *window)
{
    Simulator *simulator = backend;
    simulator->window = simulator->unspent = *window;
    simulator->own += (uint64_t)window->count * WORK_PER_WATCHED_THREAD;
    g_autoptr(HmMap) lines = hm_map_new(1, NULL);
    for (HmThreadPlan *thread = simulator->unspent.threads;
         thread < simulator->unspent.threads + window->count; thread++) {
        hm_map_get(lines, (HmKey){0, thread->watches[0].address / LINE_SIZE});
        for (Lane *lane = simulator->lanes; lane < simulator->lanes + simulator->plays.threads; lane++)
            lane->watches = lane->tid == thread->tid ? thread : lane->watches;
    }
    simulator->most_lines = MAX(simulator->most_lines, hm_map_size(lines));
    simulator->window_is_open = true;
    return HM_OUTCOME_DONE;
}

static void close_window(void *backend)
{
    Simulator *simulator = backend;
    simulator->window_is_open = false;
    for (Lane *lane = simulator->lanes; lane < simulator->lanes + simulator->plays.threads; lane++)
        lane->watches = NULL;
    for (const HmThreadPlan *thread = simulator->window.threads;
         thread < simulator->window.threads + simulator->window.count; thread++)
        for (uint32_t slot = 0; slot < thread->count; slot++)
            record(simulator, &(HmEvent){.kind = HM_EVENT_WATCH,
                                         .time = simulator->drained,
                                         .pid = PID,
                                         .tid = thread->tid,
                                         .watch = thread->watches[slot]});
}

static void gauge(void *backend, HmWorkload *workload)
{
    const Simulator *simulator = backend;
    *workload = (HmWorkload){simulator->plays.threads > simulator->busy_cpus ? 1.0 / TIME_SLICE : 0, 1};
}

static const HmBackend simulated_backend = {.describe = describe,
                                            .drain = drain,
                                            .set_clock = set_clock,
                                            .open_window = open_window,
                                            .close_window = close_window,
                                            .gauge = gauge};

Simulator *simulator_new(SimulatedProgram program, const HmTuning *tuning, uint32_t seed)
{
    program.causes = MAX(program.causes, 1);
    program.lines = MAX(program.lines, 1);
    Simulator *simulator = g_new(Simulator, 1);
    *simulator = (Simulator){.plays = program,
                             .random = g_rand_new_with_seed(seed),
                             .fd = memfd_create("simulation", 0),
                             .program = hm_program_new(),
                             .lanes = g_new0(Lane, program.threads),
                             .pending = g_array_new(FALSE, FALSE, sizeof(HmEvent)),
                             .busy_cpus = MIN(program.allowed_cpus ?: program.cpus, program.threads),
                             .last_tid = PID};
    simulator->writer = hm_writer_new(simulator->fd, "simulation");
    hm_program_keep_only_the_present(simulator->program);
    simulator->scheduler = hm_scheduler_new(simulator->program, &(HmSchedulerOptions){.tuning = tuning,
                                                                                      .seed = seed,
                                                                                      .cpus = program.cpus,
                                                                                      .line_size = LINE_SIZE,
                                                                                      .rate = HM_USUAL_RATE,
                                                                                      .costs = costs});
    record(simulator,
           &(HmEvent){
               .kind = HM_EVENT_START,
               .start = {.source = "watch", .line_size = LINE_SIZE, .period = HM_SECOND / HM_USUAL_RATE}});
    record(simulator, &(HmEvent){.kind = HM_EVENT_TASK, .pid = PID, .tid = PID});
    record(simulator, &(HmEvent){.kind = HM_EVENT_MAPPING,
                                 .pid = PID,
                                 .mapping = {.start = FIRST_LINE,
                                             .size = MEMORY_SIZE,
                                             .flags = HM_MAPPING_WRITABLE,
                                             .path = "[heap]"}});
    for (Lane *lane = simulator->lanes; lane < simulator->lanes + program.threads; lane++) {
        start_thread(simulator, lane);
        lane->until_sample = 1 + g_rand_int(simulator->random) % (HM_SECOND / HM_USUAL_RATE);
    }
    return simulator;
}

void simulator_free(Simulator *simulator)
{
    hm_scheduler_free(simulator->scheduler);
    hm_program_free(simulator->program);
    hm_writer_free(simulator->writer);
    close(simulator->fd);
    g_rand_free(simulator->random);
    g_array_unref(simulator->pending);
    g_free(simulator->lanes);
    g_free(simulator);
}

HmProfile *simulator_run(Simulator *simulator, uint64_t until)
{
    while (simulator->now < until) {
        if (simulator->now >= simulator->next_step)
            simulator->next_step = hm_backend_step(&simulated_backend, simulator, simulator->scheduler);
        uint64_t tick = simulator->window_is_open ? WINDOW_TICK : TICK;
        simulator->now += tick;
        for (uint32_t cpu = 0; cpu < simulator->busy_cpus; cpu++)
            run_cpu(simulator, cpu, tick);
    }
    g_autoptr(GError) error = NULL;
    g_assert_true(hm_writer_flush(simulator->writer, &error));
    g_autoptr(HmReader) reader = hm_reader_open_fd(simulator->fd, "simulation", &error);
    g_assert_no_error(error);
    HmProfile *profile = hm_analyze(reader, &(HmAnalysisOptions){0}, &error);
    g_assert_no_error(error);
    return profile;
}

static bool has_all_verdicts(const SimulatedProgram *plays, const HmProfile *profile)
{
    g_autoptr(HmMap) causes = hm_map_new(1, NULL);
    for (size_t i = 0; i < profile->findings->len; i++) {
        const HmLine *line = g_array_index(profile->findings, HmFinding, i).lines->pdata[0];
        if (line->sharing != (plays->sharing == SIMULATED_TRUE_SHARING ? HM_SHARING_TRUE : HM_SHARING_FALSE))
            return false;
        hm_map_get(causes, (HmKey){0, hm_line_use(line, 0)->code});
    }
    return hm_map_size(causes) == plays->causes;
}

uint64_t simulator_time_to_verdicts(Simulator *simulator, uint64_t limit)
{
    for (uint64_t time = 50 * HM_MILLISECOND;; time = MIN(time + time / 4, limit)) {
        g_autoptr(HmProfile) profile = simulator_run(simulator, time);
        if (has_all_verdicts(&simulator->plays, profile))
            return time;
        if (time == limit)
            return 2 * limit;
    }
}

double simulator_overhead(const Simulator *simulator)
{
    return (simulator->intrusion + (double)simulator->own) / (double)simulator->now / simulator->busy_cpus;
}

uint32_t simulator_most_lines_in_a_window(const Simulator *simulator)
{
    return simulator->most_lines;
}
