#include "base/error.h"

#include <errno.h>

G_DEFINE_QUARK(hitmap_error, hm_error)

bool hm_fail(GError **error, HmError code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(HM_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

bool hm_fail_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *subject = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return hm_fail(error, HM_ERROR_SYSTEM, "%s: %s", subject, g_strerror(cause));
}
