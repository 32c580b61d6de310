/* Names for data, as a report prints them. */
#pragma once

#include "program/code_names.h"
#include "program/program.h"

typedef enum {
    HM_NAMED_BY_MAPPING,
    HM_NAMED_BY_BLOCK, /* an allocation site, or the thread whose stack or variables it is */
    HM_NAMED_BY_SYMBOL,
    HM_NAMED_BY_GUESS, /* it follows a flexible array of unknown length */
    HM_NAMED_BY_TABLE,
} HmNamedBy;

/* Strings that do not apply are NULL. */
typedef struct {
    HmNamedBy by;
    const char *object;                   /* "slots": a binding, else a symbol, a block or the mapping */
    const char *path;                     /* "slots[1].xmin", "counters+8", "[heap]+0x1a40" */
    const char *last_path;                /* when the access spans several fields, the last of them */
    const char *element;                  /* "slots[1]" */
    const char *type;                     /* "ProcSlot" */
    const char *within;                   /* the types around that one, one to a line */
    const char *field;                    /* "xmin" */
    uint64_t object_address, object_size; /* the size is 0 for a mapping */

    uint64_t offset; /* of the bytes, from the object's address */
    const char *object_type;
    uint64_t leaf_address, leaf_size; /* with an element: the bytes that the path names */

    /* The innermost array around it. */
    const char *array, *array_type;
    uint64_t array_address, index, stride, length;
    HmBlock block;    /* that holds it, however it is named; of kind 0 if none is known to */
    bool after_block; /* `object` is the block's name */
} HmName;

/* Names `size` bytes (0 if unknown) at `address`. The strings belong to `strings`. */
HmName hm_name_data(const HmProgram *program, HmProcess *process, uint64_t address, uint32_t size,
                    GStringChunk *strings);

/* For an access that has no better name, if the user has said what its instruction's base points to. */
bool hm_name_by_base(const HmProgram *program, HmProcess *process, const HmAccess *access,
                     GStringChunk *strings, HmName *name);

/* "heap(make_queue)", "stack(worker-1)" or "tls(worker-1)". */
const char *hm_name_block(const HmProgram *program, const HmBlock *block, GStringChunk *strings);

/* As hm_mapping_name; else "[kernel]" or "[unknown]". */
const char *hm_name_mapping(const HmProcess *process, uint64_t address, GStringChunk *strings);
