/* A file to be written. Whatever was at its path stays there until the new one is published. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    int fd; /* readable too, if it is a regular file */
    char *name;
    char *path, *draft; /* NULL once published, and for a device, a pipe or standard output */
} HmOutput;

/* NULL or "-" is standard output. `mode` is for a new file, less the umask. */
HmOutput *hm_output_open(const char *name, mode_t mode, GError **error);

/* Gives the file its name. Writing may go on. */
bool hm_output_publish(HmOutput *output, GError **error);

/* Writes the start of the content ahead, if it is long, and takes that out. A failure shows in
 * hm_output_write. */
void hm_output_spill(HmOutput *output, GString *content);

/* Writes the whole content, and publishes it. */
bool hm_output_write(HmOutput *output, const GString *content, GError **error);

/* Removes a file that was never published. */
void hm_output_free(HmOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmOutput, hm_output_free)

/* Whether two names lead to one regular file, or would once it is written. */
bool hm_same_file(const char *a, const char *b);
