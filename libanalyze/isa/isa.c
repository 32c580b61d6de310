#include "isa/isa.h"

const HmIsa *hm_isa_find(uint16_t elf_machine)
{
    static const HmIsa *const known[] = {&hm_isa_aarch64, &hm_isa_x86_64, NULL};
    const HmIsa *const *isa = known;
    while (*isa && (*isa)->elf_machine != elf_machine)
        isa++;
    return *isa;
}
