/* Knows a function such as xmalloc by what it does, for binaries that have no names. */
#pragma once

#include "isa/isa.h"

enum {
    HM_LONGEST_WRAPPER = 512, /* bytes */
    HM_NOT_A_WRAPPER = -1,
    HM_CHOOSES_THE_SIZE = -2, /* it asks for a constant, so it is none whatever its name */
};

/*
 * `code` begins with a function, in which a call that ends at `call_end` allocates as many bytes as its
 * argument number `size_argument` says. The function is a wrapper if it can pass on an argument of its own as
 * that size, and return the block without having used it. Returns that argument's number, from 0.
 */
int hm_wrapped_argument(const HmIsa *isa, const uint8_t *code, size_t size, size_t call_end,
                        int size_argument);
