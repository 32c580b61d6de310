#include "tests/aarch64/binutils.h"

#include <glib/gstdio.h>
#include <string.h>

void require_binutils(void)
{
    g_autofree char *assembler = g_find_program_in_path(BINUTILS "as");
    if (!assembler) {
        g_print("1..0 # SKIP binutils-aarch64-linux-gnu is not installed\n");
        exit(0);
    }
}

char *output_of(const char *const *command)
{
    g_autoptr(GError) error = NULL;
    char *output;
    int status;
    if (g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_LEAVE_DESCRIPTORS_OPEN, NULL,
                     NULL, &output, NULL, &status, &error))
        g_assert_cmpint(status, ==, 0);
    g_assert_no_error(error);
    return output;
}

static HmElfFile *build(const char *source, bool links)
{
    g_autofree char *folder = g_dir_make_tmp("hitmap-XXXXXX", NULL);
    g_autofree char *text = g_build_filename(folder, "code.s", NULL),
                    *object = g_build_filename(folder, "code.o", NULL),
                    *library = g_build_filename(folder, "code.so", NULL),
                    *lines = g_strconcat(source, "\n", NULL);
    g_assert_true(g_file_set_contents_full(text, lines, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    const char *assembler = BINUTILS "as", *linker = BINUTILS "ld";
    g_free(output_of((const char *[]){assembler, "-march=all", "--no-warn", text, "-o", object, NULL}));
    if (links)
        g_free(output_of((const char *[]){linker, "-shared", "--eh-frame-hdr", object, "-o", library, NULL}));
    HmElfFile *file = hm_elf_file_open(links ? library : object, NULL);
    g_assert_nonnull(file);
    g_unlink(text);
    g_unlink(object);
    g_unlink(library);
    g_rmdir(folder);
    return file;
}

HmElfFile *assemble_library(const char *source)
{
    return build(source, true);
}

Assembled assemble(const char *source)
{
    /* The stop's offset follows the code. */
    g_autoptr(GString) text = g_string_new("start: ");
    g_string_append_printf(text, "%s%s; .word stop - start", strchr(source, '|') ? "" : "|", source);
    g_string_replace(text, "|", "; stop:", 1);
    g_autoptr(HmElfFile) file = build(text->str, false);
    GElf_Shdr header;
    const Elf_Data *data = elf_rawdata(hm_elf_file_section(file, ".text", &header), NULL);
    Assembled code = {.size = data->d_size - sizeof(uint32_t)};
    g_assert_cmpuint(data->d_size, <=, sizeof code.bytes);
    memcpy(code.bytes, data->d_buf, data->d_size);
    code.stop = code.bytes[code.size];
    return code;
}
