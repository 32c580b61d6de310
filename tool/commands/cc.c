/* `hitmap cc`: a compiler that builds for the model source. */
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "commands/commands.h"
#include "sources/model/compiler.h"

static const char usage[] = "Usage: hitmap cc COMPILER ARGUMENT...\n\n"
                            "Runs gcc, clang, g++ or clang++ so that the result can be recorded with\n"
                            "--source model. Use it for compiling and for linking:\n\n"
                            "  hitmap cc gcc -O2 -g server.c -o server\n"
                            "  make CC='hitmap cc gcc' CXX='hitmap cc g++'\n";

int hm_command_cc(char **arguments)
{
    char **command = arguments + 1 + (g_strcmp0(arguments[1], "--") == 0);
    if (*command && (g_str_equal(*command, "--help") || g_str_equal(*command, "-h"))) {
        fputs(usage, stdout);
        return HM_EXIT_OK;
    }
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;
    if (!*command || **command == '-')
        hm_fail(&error, HM_ERROR_INVALID, "cc takes a compiler first, as in: hitmap cc gcc -O2 server.c");
    else if ((words = hm_compiler_command(command, &error)) && execvp(words[0], words) < 0)
        hm_fail_errno(&error, "cannot run %s", words[0]);
    return hm_exit_with(HM_EXIT_BAD_INPUT, error);
}
