/* For the few libc functions that this library replaces in the whole process. */
#pragma once

#include <dlfcn.h>

/* Defines next_NAME(), which gives libc's own. It looks early, since dlsym clears the program's dlerror. */
#define HM_DEFINE_NEXT(name)                                                                                 \
    static __typeof__(name) *next_##name(void)                                                               \
    {                                                                                                        \
        static __typeof__(name) *_Atomic found;                                                              \
        if (!found)                                                                                          \
            found = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                             \
        return found;                                                                                        \
    }                                                                                                        \
    __attribute__((constructor)) static void find_##name(void)                                               \
    {                                                                                                        \
        next_##name();                                                                                       \
    }
