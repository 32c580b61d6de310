/*
 * Where each thread's variables are. On x86-64 code reaches them through the base of the fs segment, which a
 * perf sample does not include.
 */
#pragma once

#include "program/program.h"

typedef struct HmThreadPointers HmThreadPointers;

HmThreadPointers *hm_thread_pointers_new(HmProgram *program);
void hm_thread_pointers_free(HmThreadPointers *pointers);

/* 0 if it cannot be found. */
uint64_t hm_thread_pointer(HmThreadPointers *pointers, uint32_t pid, uint32_t tid);
