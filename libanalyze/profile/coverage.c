#include "profile/coverage.h"

#include "base/text.h"
#include "profile/profile.h"

#define NOTABLE_SUSPECT 0.01
#define NOTABLE_SUSPECTS 0.05

void hm_profile_add_gap(HmProfile *profile, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *gap = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const char *note = hm_keep_printf(profile->strings, "%c%s. %s", g_ascii_toupper(*gap), gap + 1, remedy);
    hm_profile_note(profile, "%s", note);
    if (!profile->totals.inconclusive) {
        profile->coverage.gap = hm_keep(profile->strings, gap);
        profile->coverage.remedy = hm_keep(profile->strings, remedy);
        profile->coverage.note = note;
    }
    profile->totals.inconclusive = true;
}

void hm_profile_weigh_suspects(HmProfile *profile, double unsettled, double dearest)
{
    if (unsettled >= NOTABLE_SUSPECTS || dearest >= NOTABLE_SUSPECT)
        hm_profile_add_gap(profile,
                           "Record a longer run, with no more busy threads than CPUs if you can choose.",
                           "%.0f%% of %s is on suspect lines that were neither confirmed nor cleared",
                           100 * unsettled, profile->traits->whole);
}
