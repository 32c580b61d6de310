/*
 * The profiled program at one instant: its processes, threads and memory. Events move it forward. The
 * recorder and the analysis each keep one, so they agree on what an address means.
 */
#pragma once

#include "base/intervals.h"
#include "base/map.h"
#include "program/catalog.h"
#include "program/heap.h"
#include "program/placement.h"
#include "program/regions.h"
#include "recording/sink.h"

typedef struct {
    uint64_t start, offset; /* as it was mapped; later mappings may have cut into it */
    uint32_t flags;         /* HM_MAPPING_WRITABLE and so on */
    uint32_t memory;        /* of a shared mapping; 0 for a private one */
    const char *path;
    const HmBinary *binary; /* for executable code */
    uint64_t bias;
} HmMapping;

typedef struct {
    const HmBinary *binary;
    uint64_t bias;
    uint64_t code_address; /* the binary is loaded while its code is still mapped here */
} HmLoad;

typedef struct HmProcess HmProcess;

typedef struct {
    uint32_t index; /* unlike a tid, never reused */
    uint32_t pid, tid;
    const char *name;
    HmProcess *process; /* only while the thread is alive */
} HmThread;

typedef struct {
    HmObject object;
    uint64_t size;
} HmPointee;

typedef struct {
    const HmPlacement *placement;
    uint64_t address;
} HmPlaced;

struct HmProcess {
    uint32_t pid;
    uint32_t memory;       /* its private memory; a fork or an exec makes a new one */
    HmIntervals *mappings; /* HmMapping */
    GArray *loads;         /* HmLoad, in order of loading */
    GArray *pointees;      /* HmPointee: where its bound pointers lead */
    GArray *placed;        /* HmPlaced */
    HmIntervals *blocks;   /* HmBlock; NULL until it has one. A child's are recorded anew. */
    size_t inherited_mappings;
    GPtrArray *threads; /* HmThread, those alive */
    /* Caches of program/scope.c; NULL when they are out of date. */
    const HmLayout *layout;
    HmIntervals *objects;
};

/* A byte's identity. It is the same in every process that shares the byte, and in no other. */
typedef struct {
    uint32_t memory;
    uint64_t offset;
} HmPlace;

typedef struct HmProgram HmProgram;

HmProgram *hm_program_new(void);
void hm_program_free(HmProgram *program);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmProgram, hm_program_free)

bool hm_program_apply(HmProgram *program, const HmEvent *event, GError **error);

/* Borrows the HmPlacements, which may be NULL. Call it before the first event. */
void hm_program_place(HmProgram *program, const GArray *placements);

/* After the last event: fails for one whose type or mapping was never met, or that fits several mappings. */
bool hm_program_check_placements(const HmProgram *program, GError **error);

/* How many mappings the live processes have copied from their parents. */
size_t hm_program_inherited_mappings(const HmProgram *program);

/* While this stays the same, so does the name of every address. */
uint32_t hm_program_version(const HmProgram *program);

HmCatalog *hm_program_catalog(const HmProgram *program);
HmHeap *hm_program_heap(const HmProgram *program);

/* Both add what they have not met, since the events that announced it may have been lost. */
HmProcess *hm_program_process(HmProgram *program, uint32_t pid);
const HmThread *hm_program_thread(HmProgram *program, uint32_t pid, uint32_t tid);

/* NULL once it has exited. */
HmProcess *hm_program_live_process(const HmProgram *program, uint32_t pid);
const HmThread *hm_program_live_thread(const HmProgram *program, uint32_t tid);

/* All that there have been, in order of creation. */
uint32_t hm_program_thread_count(const HmProgram *program);
const HmThread *hm_program_thread_by_index(const HmProgram *program, uint32_t index);

/* The live HmProcesses, in no order. The caller frees the list. */
GList *hm_program_processes(const HmProgram *program);

/* NULL when the memory has none. */
const HmIntervals *hm_program_regions(const HmProgram *program, uint32_t memory);

static inline bool hm_is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* "[heap]", "[stack]", "[anon]", "[shared]" for anonymous shared memory, or a file's base name. Allocated. */
char *hm_mapping_name(const HmMapping *mapping);

/* The address that its offsets count from. In a shared object or a file they mean the same in every process.
 */
uint64_t hm_mapping_origin(const HmMapping *mapping);

HmPlace hm_process_place(const HmProcess *process, uint64_t address);

/* Up to `most` of the addresses at which the process has mapped `place`. Returns how many. */
size_t hm_process_addresses_of(const HmProcess *process, HmPlace place, uint64_t *addresses, size_t most);

/* The identity of the line that holds `address`. A new region, or a new era of blocks, makes a new line. */
HmKey hm_program_line(const HmProgram *program, const HmProcess *process, uint64_t address,
                      uint32_t line_size);
HmPlace hm_line_place(HmKey line);
