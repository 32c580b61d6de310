/* Changes that keep an input's form, which changing bytes at random seldom does. NULL when none applies. */
#pragma once

#include <glib.h>
#include <stdint.h>

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t capacity);

/* Drops, copies or changes events of a recording, and gives bare events. */
GByteArray *mutate_events(const uint8_t *bytes, size_t size, GRand *random);

/* Replaces a number or a word. */
GByteArray *mutate_text(const uint8_t *bytes, size_t size, GRand *random);

/* Replaces an aligned 32-bit or 64-bit number. */
GByteArray *mutate_word(const uint8_t *bytes, size_t size, GRand *random);
