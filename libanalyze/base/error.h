/* Errors are values. A message is one line that names the cause and its subject; commands add the remedy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define HM_ERROR (hm_error_quark())

typedef enum {
    HM_ERROR_SYSTEM,      /* a system call failed */
    HM_ERROR_INVALID,     /* input is damaged, or is not what it was given as */
    HM_ERROR_NOT_FOUND,   /* something that the input names does not exist */
    HM_ERROR_CONFLICT,    /* two inputs disagree */
    HM_ERROR_UNSUPPORTED, /* this machine or this version cannot do it */
} HmError;

GQuark hm_error_quark(void);

/* Both return false, so that a failure is one statement. */
bool hm_fail(GError **error, HmError code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Appends the text of errno to the message. */
bool hm_fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
