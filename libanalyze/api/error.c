#include "api/error.h"

struct hitmap_error {
    char *message;
};

void *hm_api_fail(hitmap_error **error, const GError *cause)
{
    if (error) {
        *error = g_new(hitmap_error, 1);
        (*error)->message = g_strdup(cause->message);
    }
    return NULL;
}

const char *hitmap_error_message(const hitmap_error *error)
{
    return error->message;
}

void hitmap_error_free(hitmap_error *error)
{
    if (!error)
        return;
    g_free(error->message);
    g_free(error);
}
