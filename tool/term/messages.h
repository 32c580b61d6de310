/* Errors, warnings and progress, all on standard error. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* One line, whatever the names in it hold. */
void hm_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Starts as zeros. */
typedef struct {
    double next_seconds;
    bool line_is_open;
} HmProgress;

/*
 * Speaks only once the work has gone on for a while, and then ever more seldom. With `own_terminal`, no
 * command is writing there too, so one line is redrawn in place.
 */
void hm_progress_say(HmProgress *progress, double seconds, bool own_terminal, const char *text);
/* That, for a recording. `limit` is 0 when there is none. */
void hm_progress_show(HmProgress *progress, double seconds, double limit, uint64_t count, const char *unit,
                      bool own_terminal);
void hm_progress_clear(HmProgress *progress);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HmProgress, hm_progress_clear)
