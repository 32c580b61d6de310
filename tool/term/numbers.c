#include "term/numbers.h"

#include <glib.h>
#include <inttypes.h>

HmNumberText hm_percent(double share)
{
    HmNumberText result = {"<0.1%"};
    if (share >= 0.0005)
        g_snprintf(result.text, sizeof result.text, "%.1f%%", 100 * share);
    return result;
}

HmNumberText hm_sampled_percent(double share)
{
    return share > 0 ? hm_percent(share) : (HmNumberText){"-"};
}

HmNumberText hm_with_commas(uint64_t number)
{
    HmNumberText result = {""};
    if (number < 1000)
        g_snprintf(result.text, sizeof result.text, "%" PRIu64, number);
    else
        g_snprintf(result.text, sizeof result.text, "%s,%03" PRIu64, hm_with_commas(number / 1000).text,
                   number % 1000);
    return result;
}

HmNumberText hm_counted(uint64_t number, const char *noun)
{
    HmNumberText result;
    const char *ending = number == 1 ? "" : g_str_has_suffix(noun, "s") ? "es" : "s";
    g_snprintf(result.text, sizeof result.text, "%s %s%s", hm_with_commas(number).text, noun, ending);
    return result;
}
