/* What the user says of memory that no binding covers: the type that a site allocates, or a function uses. */
#pragma once

#include "program/catalog.h"

typedef enum {
    HM_CLAIM_SITE, /* --heap-type SITE=TYPE[+OFFSET] */
    HM_CLAIM_BASE, /* --base-type FUNCTION[%REGISTER]=TYPE */
} HmClaimKind;

typedef struct {
    HmClaimKind kind;
    const char *text; /* the flag, as it was given */
    const char *code; /* FUNCTION, FUNCTION:LINE or FILE:LINE */
    const char *base; /* the register; empty for any */
    const char *type;
    uint64_t offset; /* of the first element in a block */
} HmTypeClaim;

/* The strings belong to `strings`. */
bool hm_claim_parse(HmClaimKind kind, const char *text, GStringChunk *strings, HmTypeClaim *claim,
                    GError **error);

bool hm_claim_names(const HmTypeClaim *claim, const HmCode *code);
