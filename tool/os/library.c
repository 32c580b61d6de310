#include "os/library.h"

#include "base/error.h"
#include "library_folders.h"

char *hm_library_path(const char *build_folder, const char *name, GError **error)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", error);
    if (!program)
        return NULL;
    g_autofree char *home = g_path_get_dirname(program);
    /* In a build tree; in an installed tree, even one that has been moved; and where it was installed. */
    const char *folders[] = {build_folder, HM_LIBRARY_FOLDER, HM_INSTALLED_LIBRARY_FOLDER};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = g_canonicalize_filename(folders[i], home);
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_file_test(path, G_FILE_TEST_EXISTS))
            return g_steal_pointer(&path);
    }
    hm_fail(error, HM_ERROR_UNSUPPORTED, "%s is not in %s, nor beside %s", name, HM_INSTALLED_LIBRARY_FOLDER,
            program);
    return NULL;
}
