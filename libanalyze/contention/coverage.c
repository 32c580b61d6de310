#include "contention/coverage.h"

#include "base/text.h"
#include "contention/profile.h"

void hm_profile_add_gap(HmProfile *profile, const char *remedy, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *gap = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!profile->totals.inconclusive) {
        profile->coverage.gap = hm_keep(profile->strings, gap);
        profile->coverage.remedy = hm_keep(profile->strings, remedy);
    }
    profile->totals.inconclusive = true;
    hm_profile_note(profile, "%c%s. %s", g_ascii_toupper(*gap), gap + 1, remedy);
}
