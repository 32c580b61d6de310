#include "compare/comparison.h"

#include <math.h>

#include "base/text.h"
#include "stats/series.h"

#define BRIEF_SECONDS 0.005

HmComparison *hm_comparison_new(const HmExperiment *experiment)
{
    HmComparison *comparison = g_new(HmComparison, 1);
    *comparison = (HmComparison){.experiment = experiment,
                                 .points = g_array_new(FALSE, FALSE, sizeof(HmPoint)),
                                 .warnings = g_ptr_array_new_with_free_func(g_free),
                                 .failure_output = g_string_new(NULL)};
    return comparison;
}

HmPoint *hm_comparison_begin_point(HmComparison *comparison, const char *value)
{
    HmPoint point = {.value = value,
                     .runs = g_array_new(FALSE, FALSE, sizeof(HmRun)),
                     .medians = {NAN, NAN},
                     .ratio = {NAN, NAN, NAN}};
    g_array_append_val(comparison->points, point);
    return hm_comparison_point(comparison, comparison->points->len - 1);
}

void hm_comparison_free(HmComparison *comparison)
{
    if (!comparison)
        return;
    for (size_t i = 0; i < comparison->points->len; i++)
        g_array_unref(hm_comparison_point(comparison, i)->runs);
    g_array_unref(comparison->points);
    g_ptr_array_unref(comparison->warnings);
    g_string_free(comparison->failure_output, TRUE);
    g_free(comparison->failure);
    g_free(comparison);
}

static G_GNUC_PRINTF(3, 4) void warn(HmComparison *comparison, const HmPoint *point, const char *format, ...)
{
    GString *text = g_string_new(NULL);
    if (point->value)
        g_string_printf(text, "at %s=%s, ", comparison->experiment->sweep.name, point->value);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(text, format, arguments);
    va_end(arguments);
    g_ptr_array_add(comparison->warnings, g_string_free(text, FALSE));
}

/* One side's measurements, by pair. */
static GArray *values_of(const HmPoint *point, HmSide side)
{
    GArray *values = g_array_new(FALSE, FALSE, sizeof(double));
    for (size_t i = 0; i < point->runs->len; i++) {
        const HmRun *run = &g_array_index(point->runs, HmRun, i);
        if (run->pair && run->side == side)
            g_array_append_val(values, run->value);
    }
    return values;
}

static void examine_side(HmComparison *comparison, HmPoint *point, HmSide side, const GArray *series)
{
    const double *values = (const double *)series->data;
    const char *name = hm_side_name(side);
    if (!series->len)
        return;
    point->medians[side] = hm_median(values, series->len);

    double drift = hm_drift(values, series->len);
    if (drift != 0)
        warn(comparison, point,
             "%s drifted by %+.1f%% from the first half of its runs to the second; try more --warmup, or a "
             "--setup that restores its state",
             name, 100 * drift);

    g_autofree bool *is_outlier = g_new(bool, series->len);
    size_t outliers = hm_mark_outliers(values, series->len, is_outlier);
    for (size_t i = 0; i < point->runs->len; i++) {
        HmRun *run = &g_array_index(point->runs, HmRun, i);
        if (run->pair && run->side == side)
            run->is_outlier = is_outlier[run->pair - 1];
    }
    if (outliers)
        warn(comparison, point,
             "%s has %zu outlier%s in %u runs; no run is dropped, so the interval is wider", name, outliers,
             hm_plural(outliers), series->len);

    if (!comparison->experiment->metric && point->medians[side] < BRIEF_SECONDS)
        warn(comparison, point, "%s takes under %g ms, much of which is starting the shell", name,
             1000 * BRIEF_SECONDS);
}

static bool is_constant(const HmPoint *point)
{
    const HmRun *runs = (const HmRun *)point->runs->data;
    for (size_t i = 1; i < point->runs->len; i++)
        if (runs[i].value != runs[0].value)
            return false;
    return true;
}

static void conclude_point(HmComparison *comparison, HmPoint *point)
{
    const HmExperiment *experiment = comparison->experiment;
    g_autoptr(GArray) a = values_of(point, HM_SIDE_A);
    g_autoptr(GArray) b = values_of(point, HM_SIDE_B);
    examine_side(comparison, point, HM_SIDE_A, a);
    examine_side(comparison, point, HM_SIDE_B, b);

    point->pairs = MIN(a->len, b->len);
    if (point->pairs >= 2)
        point->ratio = hm_paired_ratio((double *)a->data, (double *)b->data, point->pairs);
    if (point->pairs >= 2 && experiment->metric && is_constant(point))
        warn(comparison, point,
             "the metric was %g in every run; check that --metric captures the right number",
             point->medians[HM_SIDE_A]);
    /* Whatever stopped the runs may have had to do with their results. */
    if (point->pairs == experiment->pairs)
        point->outcome = hm_outcome_of(point->ratio, experiment->margin, experiment->lower_is_better);
}

void hm_comparison_conclude(HmComparison *comparison)
{
    bool unanimous = !comparison->failure;
    for (size_t i = 0; i < comparison->points->len; i++) {
        conclude_point(comparison, hm_comparison_point(comparison, i));
        unanimous &=
            hm_comparison_point(comparison, i)->outcome == hm_comparison_point(comparison, 0)->outcome;
    }
    comparison->outcome = unanimous ? hm_comparison_point(comparison, 0)->outcome : HM_OUTCOME_UNCLEAR;
}
