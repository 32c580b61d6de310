/* Replays the corpus. A file whose name begins with "bad-" has to be refused, and any other has to open. */
#include "targets.h"

static void replay(const void *data)
{
    const FuzzTarget *target = data;
    g_autofree char *folder = g_build_filename(CORPUS, target->name, NULL);
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    size_t opened = 0;
    for (const char *name; (name = g_dir_read_name(files));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *text = NULL;
        size_t size;
        g_test_message("%s", name);
        g_assert_true(g_file_get_contents(path, &text, &size, NULL));
        /* A copy without the final zero, so that ASan sees a read past the end. */
        g_autofree uint8_t *bytes = g_memdup2(text, size);
        bool is_sound = !g_str_has_prefix(name, "bad-");
        for (unsigned turn = 0; turn < FUZZ_TURNS; turn++)
            g_assert_cmpint(target->run(bytes, size, turn), ==, is_sound);
        opened += is_sound;
    }
    g_assert_cmpuint(opened, >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (const FuzzTarget *target = fuzz_targets; target->name; target++) {
        g_autofree char *name = g_strconcat("/", target->name, NULL);
        g_test_add_data_func(name, target, replay);
    }
    return g_test_run();
}
