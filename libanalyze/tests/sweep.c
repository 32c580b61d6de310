/*
 * Halves and doubles each number of the scheduler's tuning, and prints what that does in the simulator to the
 * time that verdicts take and to the overhead. Arguments name the numbers to try; without any it tries all.
 */
#include <math.h>
#include <stddef.h>
#include <stdio.h>

#include "tests/simulator.h"

#define LIMIT (4 * HM_SECOND)

enum {
    SEEDS = 8
};

static const SimulatedProgram programs[] = {
    {"pair", .cpus = 2, .threads = 2, .part = 0.9},
    {"needle", .cpus = 2, .threads = 2, .part = 0.01, .background_lines = 40},
    {"thin", .cpus = 2, .threads = 2, .lines = 1000, .part = 0.9},
    {"moving", .cpus = 2, .threads = 2, .lines = 4000, .part = 0.9, .dwell = 700000},
    {"short", .cpus = 4, .threads = 2, .part = 0.9, .life = 700000},
    {"crowd", .cpus = 2, .threads = 64, .part = 0.9},
    {"needles", .cpus = 16, .threads = 16, .causes = 4, .part = 0.01, .background_lines = 20},
    {"ten", .cpus = 64, .threads = 64, .causes = 10, .lines = 100, .part = 0.9},
};

#define LIST_NUMBER(name, usual) {#name, offsetof(HmTuning, name)},

static const struct {
    const char *name;
    size_t offset;
} numbers[] = {HM_TUNING(LIST_NUMBER)};

/* Geometric means over the seeds. */
typedef struct {
    double seconds[G_N_ELEMENTS(programs)];
    double overhead; /* until the verdicts, over the programs too */
} Result;

static Result try_tuning(const HmTuning *tuning)
{
    Result result = {.overhead = 1};
    size_t count = G_N_ELEMENTS(programs);
    for (size_t i = 0; i < count; i++) {
        result.seconds[i] = 1;
        for (uint32_t seed = 1; seed <= SEEDS; seed++) {
            g_autoptr(Simulator) simulator = simulator_new(programs[i], tuning, seed);
            result.seconds[i] *=
                pow((double)simulator_time_to_verdicts(simulator, LIMIT) / HM_SECOND, 1.0 / SEEDS);
            result.overhead *= pow(simulator_overhead(simulator), 1.0 / SEEDS / (double)count);
        }
    }
    return result;
}

static void print_change(size_t number, double factor, const Result *usual)
{
    HmTuning tuning = hm_usual_tuning;
    G_STRUCT_MEMBER(double, &tuning, numbers[number].offset) *= factor;
    Result changed = try_tuning(&tuning);
    printf("%-34s x%-3g", numbers[number].name, factor);
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        printf(" %7.2f", changed.seconds[i] / usual->seconds[i]);
    printf(" %8.2f\n", changed.overhead / usual->overhead);
}

int main(int argc, char **argv)
{
    Result usual = try_tuning(&hm_usual_tuning);
    printf("Simulated. The first row has seconds to all verdicts, and the rest are ratios to it.\n%39s", "");
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        printf(" %7s", programs[i].name);
    printf(" overhead\n%-39s", "usual");
    for (size_t i = 0; i < G_N_ELEMENTS(programs); i++)
        printf(" %7.2f", usual.seconds[i]);
    printf(" %7.1f%%\n", 100 * usual.overhead);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (argc == 1 || g_strv_contains((const char *const *)argv + 1, numbers[i].name)) {
            print_change(i, 0.5, &usual);
            print_change(i, 2, &usual);
        }
    return 0;
}
