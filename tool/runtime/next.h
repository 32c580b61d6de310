/* For the few libc functions that this library replaces in the whole process. */
#pragma once

#include <dlfcn.h>

/* libc's own. */
#define HM_NEXT(name)                                                                                        \
    ({                                                                                                       \
        static __typeof__(name) *_Atomic found;                                                              \
        if (!found)                                                                                          \
            found = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                             \
        (__typeof__(name) *)found;                                                                           \
    })
