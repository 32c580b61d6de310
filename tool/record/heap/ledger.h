/*
 * Every block of one process, as the recorder has been told of them. It takes millions of changes a second,
 * and a few thousand questions.
 */
#pragma once

#include "program/heap.h"

enum {
    HM_MOST_BLOCKS = 16 << 20 /* in one ledger */
};

typedef struct {
    uint64_t address;
    uint64_t size : 48, kind : 8;
    uint64_t recorded : 1; /* the recording has it, so it must have its end too */
    uint64_t born, ended;  /* as in HmBlock */
    uint64_t origin;       /* the key of the stack that allocated it, or its thread's id */
} HmLedgerBlock;

typedef struct HmBlockLedger HmBlockLedger;

HmBlockLedger *hm_block_ledger_new(void);

/*
 * Copies nothing, since most children exec at once. The child looks up what the parent had at that time, and
 * so loses a block whose place the parent has given to another.
 */
HmBlockLedger *hm_block_ledger_fork(HmBlockLedger *parent, uint64_t time);
void hm_block_ledger_unref(HmBlockLedger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HmBlockLedger, hm_block_ledger_unref)

/* Results last until the next call. NULL when the ledger is full, or the size is 0 or absurd. */
HmLedgerBlock *hm_block_ledger_add(HmBlockLedger *ledger, const HmLedgerBlock *block);

/* A hint that a block will soon begin or end at `address`. */
void hm_block_ledger_expect(const HmBlockLedger *ledger, uint64_t address);

/* The live block that begins at `address`, or NULL. */
HmLedgerBlock *hm_block_ledger_starting(HmBlockLedger *ledger, uint64_t address);

/* The latest block to have held `address`, live or not; or NULL. */
HmLedgerBlock *hm_block_ledger_holding(HmBlockLedger *ledger, uint64_t address);

bool hm_block_ledger_is_full(const HmBlockLedger *ledger);
