#include "term/messages.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "term/printable.h"

#define ERASE_LINE "\033[K"

enum {
    FIRST_LINE_SECONDS = 3,
    LONGEST_PAUSE_SECONDS = 60
};

void hm_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *line = hm_printable(text);
    fprintf(stderr, "hitmap: %s\n", line);
}

void hm_progress_say(HmProgress *progress, double seconds, bool own_terminal, const char *text)
{
    bool in_place = own_terminal && isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (!in_place && seconds < MAX(progress->next_seconds, FIRST_LINE_SECONDS))
        return;
    /* The cursor goes back to the margin, so that a warning overwrites the line. */
    if (in_place)
        fprintf(stderr, "hitmap: %s" ERASE_LINE "\r", text);
    else
        hm_say("%s", text);
    progress->line_is_open = in_place;
    progress->next_seconds = seconds + MIN(seconds, LONGEST_PAUSE_SECONDS);
}

void hm_progress_show(HmProgress *progress, double seconds, double limit, uint64_t count, const char *unit,
                      bool own_terminal)
{
    g_autofree char *of = limit > 0 ? g_strdup_printf(" of %g", limit) : g_strdup("");
    g_autofree char *text = g_strdup_printf("recording, %.0f%s s, %" PRIu64 " %s%s", seconds, of, count, unit,
                                            own_terminal ? " (Ctrl-C ends it)" : "");
    hm_progress_say(progress, seconds, own_terminal, text);
}

void hm_progress_clear(HmProgress *progress)
{
    if (progress->line_is_open)
        fputs(ERASE_LINE, stderr);
    progress->line_is_open = false;
}
