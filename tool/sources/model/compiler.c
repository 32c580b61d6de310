#include "sources/model/compiler.h"

#include <string.h>

#include "base/error.h"
#include "inject/model/arena.h"
#include "inject/model/wrapped.h"
#include "os/library.h"

#define IS_ONE_OF(word, ...) g_strv_contains((const char *[]){__VA_ARGS__, NULL}, word)

/* The hooks are ThreadSanitizer's. Each of the other flags closes a gap through which accesses go unseen. */

static const char *const gcc_flags[] = {"--param=tsan-instrument-func-entry-exit=0",
                                        "--param=tsan-distinguish-volatile=1",
                                        "-fno-builtin-memcpy",
                                        "-fno-builtin-memmove",
                                        "-fno-builtin-mempcpy",
                                        "-fno-builtin-memset",
                                        "-fno-builtin-bzero",
                                        "-fno-builtin-memcmp",
                                        "-Wno-tsan",
                                        NULL};
// clang-format off
static const char *const clang_flags[] = {"-Qunused-arguments",
                                          "-fsanitize=thread",
                                          "-fno-sanitize-link-runtime",
                                          "-mllvm", "-tsan-instrument-func-entry-exit=0",
                                          "-mllvm", "-tsan-distinguish-volatile",
                                          "-mllvm", "-tsan-instrument-read-before-write",
                                          "-mprefer-vector-width=128",
                                          NULL};
// clang-format on

char *hm_runtime_folder(GError **error)
{
    g_autofree char *library = hm_library_path("inject/model", HM_RUNTIME_NAME, error);
    if (!library)
        g_prefix_error(error, "the model's runtime, which is built only for x86-64, is missing: ");
    return library ? g_path_get_dirname(library) : NULL;
}

static size_t count_driver_words(char *const *command)
{
    g_autofree char *name = g_path_get_basename(command[0]);
    return command[1] && IS_ONE_OF(name, "ccache", "sccache", "distcc", "icecc") ? 2 : 1;
}

/* Its name does not tell: cc may be either. */
static bool identify(char *const *command, bool *is_clang, GError **error)
{
    char *compiler = command[count_driver_words(command) - 1];
    g_autofree char *version = NULL;
    g_autoptr(GError) failure = NULL;
    if (!g_spawn_sync(NULL, (char *[]){compiler, "--version", NULL}, NULL,
                      G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &version, NULL, NULL,
                      &failure))
        return hm_fail(error, HM_ERROR_NOT_FOUND, "cannot run the compiler %s: %s", compiler,
                       failure->code == G_SPAWN_ERROR_NOENT ? "command not found" : failure->message);
    *is_clang = strstr(version, "clang") != NULL;
    g_autofree char *name = g_path_get_basename(compiler);
    bool is_gcc = strstr(version, "Free Software Foundation") &&
                  (strstr(name, "cc") || strstr(name, "++") || strstr(version, "GCC"));
    return *is_clang || is_gcc ||
           hm_fail(error, HM_ERROR_UNSUPPORTED,
                   "%s is neither gcc nor clang, which are what hitmap cc drives", compiler);
}

static bool takes_operand(const char *flag)
{
    return IS_ONE_OF(flag, "-o", "-x", "-I", "-L", "-D", "-U", "-B", "-MF", "-MT", "-MQ", "-include",
                     "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot", "-target", "-mllvm",
                     "-Xclang", "-Xlinker", "-Xassembler", "-Xpreprocessor", "--param");
}

static bool is_other_sanitizer(const char *flag)
{
    return g_str_has_prefix(flag, "-fsanitize=") && (strstr(flag, "address") || strstr(flag, "thread") ||
                                                     strstr(flag, "memory") || strstr(flag, "leak"));
}

/* It is precompiled, and nothing is linked. `language` is that of the last -x. */
static bool is_header(const char *path, const char *language)
{
    return g_str_equal(language, "none")
               ? IS_ONE_OF(strrchr(path, '.') ?: "", ".h", ".hh", ".hpp", ".hxx", ".h++", ".H")
               : g_str_has_suffix(language, "-header");
}

typedef struct {
    bool has_input, stops_early, is_static;
} Job;

static bool read_job(char *const *arguments, Job *job, GError **error)
{
    const char *language = "none";
    bool has_only_headers = true;
    for (char *const *word = arguments; *word; word++) {
        if (is_other_sanitizer(*word))
            return hm_fail(error, HM_ERROR_INVALID,
                           "%s cannot go with the model, which has a runtime of its own: leave it out",
                           *word);
        if (**word != '-' || g_str_equal(*word, "-")) {
            job->has_input = true;
            has_only_headers &= is_header(*word, language);
        } else if (g_str_has_prefix(*word, "-x")) {
            language = (*word)[2] ? *word + 2 : word[1] ?: language;
        }
        job->stops_early |= IS_ONE_OF(*word, "-c", "-S", "-E", "-M", "-MM", "-fsyntax-only", "-r");
        job->is_static |= IS_ONE_OF(*word, "-static", "--static", "-static-pie");
        word += word[1] && takes_operand(*word);
    }
    job->stops_early |= job->has_input && has_only_headers;
    return !job->is_static || job->stops_early ||
           hm_fail(error, HM_ERROR_INVALID, "the model's runtime is a shared library: link without -static");
}

static void add_for_linker(GStrvBuilder *words, const char *word)
{
    /* Not -Wl, which would split a path at its commas. */
    g_strv_builder_add(words, "-Xlinker");
    g_strv_builder_add(words, word);
}

static void add_runtime(GStrvBuilder *words, const char *folder)
{
    static const char *const wrapped[] = {HM_WRAPPED_FUNCTIONS};
    g_autoptr(GString) wraps = g_string_new("-Wl");
    for (size_t i = 0; i < G_N_ELEMENTS(wrapped); i++)
        g_string_append_printf(wraps, ",--wrap=%s", wrapped[i]);
    g_strv_builder_add(words, wraps->str);

    g_autofree char *library = g_build_filename(folder, HM_RUNTIME_NAME, NULL);
    const char *options[] = {"--push-state", "--no-as-needed", "-Bdynamic", library,
                             "--pop-state",  "-rpath",         folder};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        add_for_linker(words, options[i]);
}

static void add_all(GStrvBuilder *words, const char *const *more)
{
    for (; *more; more++)
        g_strv_builder_add(words, *more);
}

char **hm_compiler_command(char *const *command, GError **error)
{
    bool is_clang = false;
    Job job = {0};
    g_autofree char *folder = hm_runtime_folder(error);
    if (!folder || !identify(command, &is_clang, error) ||
        !read_job(command + count_driver_words(command), &job, error))
        return NULL;
    if (!job.has_input)
        return g_strdupv((char **)command);
    if (!job.stops_early && strchr(folder, ':')) {
        hm_fail(
            error, HM_ERROR_UNSUPPORTED,
            "a program cannot find the model's runtime in %s, because of the colon: move hitmap elsewhere",
            folder);
        return NULL;
    }

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    size_t driver = count_driver_words(command);
    for (size_t i = 0; i < driver; i++)
        g_strv_builder_add(words, command[i]);
    /* A hook that is jumped to would take the caller's caller for its code. A program's own flag overrides
     * this. */
    g_strv_builder_add(words, "-fno-optimize-sibling-calls");
    add_all(words, (const char *const *)command + driver);
    /* gcc would put off instrumenting until the link. */
    g_strv_builder_add(words, "-fno-lto");
    add_all(words, is_clang ? clang_flags : gcc_flags);
    g_autofree char *specs = g_strdup_printf("-specs=%s/hitmap-model.specs", folder);
    if (!is_clang)
        g_strv_builder_add(words, specs);
    /* Fortified copies are expanded in place, and code that sees itself sanitized may take other paths. */
    g_strv_builder_add(words, "-Wp,-U_FORTIFY_SOURCE,-U__SANITIZE_THREAD__");
    g_strv_builder_add(words, "-U_FORTIFY_SOURCE");
    if (!job.stops_early)
        add_runtime(words, folder);
    return g_strv_builder_end(words);
}
