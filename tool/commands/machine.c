#include "commands/machine.h"

#include "base/error.h"
#include "commands/flags.h"

void hm_machine_flags_init(HmMachineFlags *flags)
{
    *flags = (HmMachineFlags){
        .entries = {
            {"cores", 0, 0, G_OPTION_ARG_FILENAME, &flags->cores,
             "model: cores in all, shared if there are more threads (default: one each)", "N"},
            {"sockets", 0, 0, G_OPTION_ARG_FILENAME, &flags->sockets,
             "model: sockets, over which the cores are spread (default: 1)", "N"},
        }};
}

bool hm_machine_flags_check(const HmMachineFlags *flags, HmMachine *machine, GError **error)
{
    *machine = (HmMachine){0};
    if ((flags->cores &&
         !hm_parse_count("--cores", flags->cores, 1, HM_MODEL_THREADS, &machine->cores, error)) ||
        (flags->sockets &&
         !hm_parse_count("--sockets", flags->sockets, 1, HM_MOST_SOCKETS, &machine->sockets, error)))
        return false;
    return !machine->cores || machine->cores >= machine->sockets ||
           hm_fail(error, HM_ERROR_INVALID,
                   "--cores counts the cores of all sockets, and %u is fewer than the %u sockets",
                   machine->cores, machine->sockets);
}

void hm_machine_flags_clear(HmMachineFlags *flags)
{
    g_free(flags->cores);
    g_free(flags->sockets);
}
