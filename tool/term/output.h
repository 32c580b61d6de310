/* A file to be written. Whatever was at its path stays there until the new one is published. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

enum {
    HM_PRIVATE = 0600 /* as a mode, it holds whatever the umask */
};

typedef struct {
    int fd; /* readable too, if it is a regular file */
    char *name;
    char *path;
    mode_t mode;
    bool is_draft; /* false once published, and for a device, a pipe or standard output */
    char *earlier; /* where the replaced file waits until this one is settled */
} HmOutput;

/* NULL or "-" is standard output. `mode` loses the umask, and unless private, what a replaced file lacks. */
HmOutput *hm_output_open(const char *name, mode_t mode, GError **error);

/* Gives the file its name while writing goes on. What it replaces is kept as NAME.earlier meanwhile. */
bool hm_output_publish_early(HmOutput *output, GError **error);

/* Lets go of that if the new file is whole. If not, the error is made to say where it is. */
void hm_output_settle(HmOutput *output, bool is_whole, GError **error);

/* Writes the start of the content ahead, if it is long, and takes that out. A failure shows in
 * hm_output_write. */
void hm_output_spill(HmOutput *output, GString *content);

/* Writes the whole content, and publishes it. */
bool hm_output_write(HmOutput *output, const GString *content, GError **error);

void hm_output_free(HmOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmOutput, hm_output_free)

/* Whether two names lead to one regular file, or would once it is written. */
bool hm_same_file(const char *a, const char *b);
