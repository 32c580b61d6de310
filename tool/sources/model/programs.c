#include "sources/model/programs.h"

#include "inject/model/arena.h"

bool hm_file_is_built_for_model(const HmElfFile *file)
{
    GElf_Shdr header;
    GElf_Dyn entry;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        Elf_Data *data = gelf_getshdr(section, &header) && header.sh_type == SHT_DYNAMIC
                             ? elf_getdata(section, NULL)
                             : NULL;
        for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
            if (entry.d_tag == DT_NEEDED &&
                g_strcmp0(elf_strptr(file->elf, header.sh_link, entry.d_un.d_val), HM_RUNTIME_NAME) == 0)
                return true;
    }
    return false;
}

static HmBuilt program_built(const char *name)
{
    g_autofree char *path = g_find_program_in_path(name);
    g_autoptr(HmElfFile) file =
        path && g_file_test(path, G_FILE_TEST_IS_REGULAR) ? hm_elf_file_open(path, NULL) : NULL;
    return !file                              ? HM_BUILT_UNKNOWN
           : hm_file_is_built_for_model(file) ? HM_BUILT_FOR_MODEL
                                              : HM_BUILT_PLAINLY;
}

static bool is_launcher(const char *program)
{
    static const char *const launchers[] = {"bash", "chrt",   "ctest",   "dash",    "env",     "make",
                                            "nice", "ninja",  "nohup",   "numactl", "setarch", "setsid",
                                            "sh",   "stdbuf", "taskset", "time",    "timeout", NULL};
    g_autofree char *name = g_path_get_basename(program);
    return g_strv_contains(launchers, name);
}

static bool names_model_program(char *const *arguments)
{
    bool found = false;
    for (char *const *argument = arguments; *argument && !found; argument++) {
        g_auto(GStrv) words = g_strsplit_set(*argument, " ;&", -1);
        found = program_built(*argument) == HM_BUILT_FOR_MODEL;
        for (char **word = words; *word && !found; word++)
            found = **word && program_built(*word) == HM_BUILT_FOR_MODEL;
    }
    return found;
}

HmBuilt hm_command_built(char *const *command)
{
    HmBuilt built = program_built(command[0]);
    if (built == HM_BUILT_FOR_MODEL)
        return built;
    bool launches = is_launcher(command[0]);
    if (names_model_program(command + 1))
        return launches ? HM_BUILT_FOR_MODEL : HM_BUILT_UNKNOWN;
    return launches ? HM_BUILT_UNKNOWN : built;
}
