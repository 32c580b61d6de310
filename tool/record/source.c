#include "record/source.h"

#include "base/error.h"

const HmCaptureSource *const hm_capture_sources[] = {&hm_capture_pmu, &hm_capture_watch, &hm_capture_model,
                                                     NULL};

bool hm_trial_fail(HmTrial *trial, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    HmTrial failed = {g_strdup_vprintf(format, arguments), g_strdup(remedy)};
    va_end(arguments);
    hm_trial_clear(trial);
    *trial = failed;
    return false;
}

void hm_trial_clear(HmTrial *trial)
{
    g_clear_pointer(&trial->finding, g_free);
    g_clear_pointer(&trial->remedy, g_free);
}

bool hm_capture_source_named(const char *name, const HmCaptureSource **source, GError **error)
{
    g_autoptr(GString) names = g_string_new("auto");
    for (const HmCaptureSource *const *each = hm_capture_sources; (*source = *each); each++) {
        if (g_str_equal(name, (*each)->name))
            return true;
        g_string_append_printf(names, "%s%s", each[1] ? ", " : " or ", (*each)->name);
    }
    return g_str_equal(name, "auto") ||
           hm_fail(error, HM_ERROR_INVALID, "--source takes %s, not '%s'", names->str, name);
}

const HmCaptureSource *hm_capture_source_choose(const HmRecordOptions *options, char **passed_over,
                                                GError **error)
{
    const HmCaptureSource *named[] = {options->source, NULL};
    for (const HmCaptureSource *const *each = hm_capture_sources; *each && !*named; each++)
        *named = (*each)->is_meant && (*each)->is_meant(options) ? *each : NULL;
    for (const HmCaptureSource *const *each = *named ? named : hm_capture_sources; *each; each++) {
        g_auto(HmTrial) trial = {0};
        if ((*each)->try_out(options, &trial))
            return *each;
        /* The last source needs the least from the machine, so its remedy is the most useful one. */
        if (!each[1] || each[1]->is_meant) {
            hm_fail(error, HM_ERROR_UNSUPPORTED, "%s%s%s%s", trial.finding, trial.remedy ? ". " : "",
                    trial.remedy ?: "",
                    each[1] ? " A program built with hitmap cc can be recorded without perf events." : "");
            return NULL;
        }
        g_free(*passed_over);
        *passed_over =
            g_strdup_printf("used the %s source, not %s: %s", each[1]->name, (*each)->name, trial.finding);
    }
    g_assert_not_reached();
}
