/* How a type's fields and an array's elements fall on lines: what `hitmap layout` shows. */
#pragma once

#include "rules/operand.h"
#include "rules/writers.h"

typedef enum {
    HM_ROW_FIELD,
    HM_ROW_GAP,
    HM_ROW_BOUNDARY,
} HmRowKind;

typedef struct {
    HmRowKind kind;
    HmExtent extent;       /* a boundary has no size */
    const HmField *field;  /* or NULL */
    const HmFieldUse *use; /* or NULL */
    uint64_t line;         /* in which it begins, counted from the one that the type begins in */
    bool straddles;        /* a field that would fit a line lies on two */
} HmLayoutRow;

typedef struct {
    const HmType *type;
    uint64_t start; /* bytes into its first line */
    GArray *rows;   /* HmLayoutRow, by offset */
    uint64_t lines;
    uint64_t holes, hole_bytes,
        padding; /* only a table from DWARF tells these from fields that it leaves out */
} HmTypePicture;

typedef struct {
    uint64_t index, line, into; /* it begins `into` bytes into that line */
    uint64_t last_line;
    bool straddles; /* it lies on more lines than its size needs */
    bool shares;    /* a line with another element */
} HmElementRow;

typedef struct {
    HmRuleSite site;
    bool is_placed; /* else it is drawn from the start of a line, or from its offset in what holds it */
    uint64_t start; /* bytes into its first line */
    uint64_t period, period_lines; /* after so many elements, on so many lines, the pattern repeats */
    uint64_t straddlers;           /* among `elements` */
    GArray *elements;              /* HmElementRow: the first period, or all if there are fewer */
} HmArrayPicture;

typedef struct {
    GStringChunk *strings;
    uint32_t line_size;
    const HmObserved *observed; /* or NULL */
    GHashTable *writers;
    bool is_overview; /* of everything, so the arrays are only to be listed */
    GArray *types;    /* HmTypePicture */
    GArray *arrays;   /* HmArrayPicture */
} HmPicture;

/* `name` is an operand as in a rule, or NULL for every type and object. The picture borrows the subject. */
HmPicture *hm_picture_new(const HmSubject *subject, const char *name, uint32_t line_size, GError **error);
void hm_picture_free(HmPicture *picture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmPicture, hm_picture_free)
