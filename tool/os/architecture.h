/* The architecture that this was built for, as ELF numbers it. */
#pragma once

#include <elf.h>

#if defined(__x86_64__)
#define HM_THIS_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HM_THIS_MACHINE EM_AARCH64
#elif defined(__powerpc64__)
#define HM_THIS_MACHINE EM_PPC64
#else
#define HM_THIS_MACHINE EM_NONE
#endif
