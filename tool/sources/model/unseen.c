#include "sources/model/unseen.h"

#include <string.h>

#include "sources/model/assembly.h"
#include "sources/model/programs.h"

#define OR_WATCH "or profile an ordinary build with the watch source."

enum {
    MOST_NAMED = 8
};

/*
 * The libraries of the compilers and the C library, which nobody rebuilds. The runtime stands in for their
 * locks and copies, and they touch little else of the program's shared data.
 */
static const char *const runtime_libraries[] = {
    "libanl.",    "libc.",  "libc++.",    "libc++abi.", "libdl.",   "libgcc_s.",   "libgfortran.",
    "libgomp.",   "libm.",  "libmvec.",   "libnss_",    "libomp.",  "libpthread.", "libquadmath.",
    "libresolv.", "librt.", "libstdc++.", "libunwind.", "libutil.", NULL};

/* The sources of the start-up code and the helpers that the toolchain links into programs. */
static const char *const toolchain_sources[] = {
    "abi-note.c",     "at_quick_exit.c",  "atexit.c",       "cpuinfo.c",  "crtbegin.c", "crtend.c",
    "crtfastmath.c",  "crtprec.c",        "crtstuff.c",     "elf-init.c", "init.c",     "libgcc2.c",
    "offloadstuff.c", "pthread_atfork.c", "static-reloc.c", NULL};

static bool is_runtime_library(const char *name)
{
    for (const char *const *prefix = runtime_libraries; *prefix; prefix++)
        if (g_str_has_prefix(name, *prefix))
            return true;
    return false;
}

/* For an object that does not name its source, the linker lists the object: that is the toolchain's way. */
static bool is_programs_source(const char *name)
{
    const char *suffix = strrchr(name, '.');
    return suffix && !g_str_has_prefix(suffix, ".o") && !g_strv_contains(toolchain_sources, name);
}

/*
 * The symbol table lists each source file and then its local symbols. Among those, gcc and clang both give an
 * instrumented file a constructor that starts the runtime.
 */
static void find_plain_sources(const HmElfFile *file, GPtrArray *sources)
{
    size_t known = sources->len;
    bool is_last_in_doubt = false, has_constructors = false;
    for (HmElfSymbolCursor at = {0}; hm_elf_next_symbol(file, &at);) {
        const char *name = hm_elf_symbol_name(file, &at) ?: "";
        if (GELF_ST_TYPE(at.symbol.st_info) == STT_FILE) {
            g_autofree char *base = g_path_get_basename(name);
            is_last_in_doubt = *name && is_programs_source(base);
            if (is_last_in_doubt)
                g_ptr_array_add(sources, g_steal_pointer(&base));
        } else if (g_str_has_prefix(name, "_sub_I_00099_") || g_str_has_prefix(name, "tsan.module_ctor")) {
            g_ptr_array_set_size(sources, sources->len - is_last_in_doubt);
            is_last_in_doubt = false;
            has_constructors = true;
        }
    }
    /* Without any, the local symbols have been stripped, and their absence shows nothing. */
    if (!has_constructors)
        g_ptr_array_set_size(sources, known);
}

static char *spell(const GPtrArray *names)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(names->len, MOST_NAMED); i++)
        g_string_append_printf(text, "%s%s", i ? ", " : "", (const char *)names->pdata[i]);
    if (names->len > MOST_NAMED)
        g_string_append_printf(text, " and %u more", names->len - MOST_NAMED);
    return g_string_free(text, FALSE);
}

void hm_note_unseen(HmJournal *journal, const HmImages *images)
{
    g_autoptr(GPtrArray) runtimes = g_ptr_array_new_with_free_func(g_free),
                         plain = g_ptr_array_new_with_free_func(g_free),
                         functions = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t id = 1; hm_catalog_binary(hm_program_catalog(journal->program), id); id++) {
        HmImage *image = hm_images_get(images, id);
        if (!image)
            continue;
        g_autofree char *name = g_path_get_basename(image->file->name);
        if (hm_file_is_built_for_model(image->file)) {
            find_plain_sources(image->file, plain);
            hm_find_unhooked_writes(image, functions);
        } else if (!g_str_has_prefix(name, "libhitmap-") && !g_str_has_prefix(name, "ld-")) {
            g_ptr_array_add(is_runtime_library(name) ? runtimes : plain, g_strdup(name));
        }
    }
    g_autofree char *runtime_names = spell(runtimes), *plain_names = spell(plain),
                    *function_names = spell(functions);
    HmEventSink sink = hm_journal_sink(journal);
    hm_emit_note(&sink,
                 "Not counted: the kernel's accesses%s%s. Calls to libc's locks, memcpy and memset are.",
                 runtimes->len ? ", and those inside " : "", runtime_names);
    if (plain->len)
        hm_journal_gap(journal, "Build that code with hitmap cc too, " OR_WATCH,
                       "the model did not see the accesses made in %s", plain_names);
    if (functions->len)
        hm_journal_gap(journal, "Write them in C, with the compiler's atomics, " OR_WATCH,
                       "the model did not see the writes of inline assembly or uninstrumented code in %s",
                       function_names);
}
