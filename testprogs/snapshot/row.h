/* A row of one integer, with a fixed number of versions. */
#pragma once

#include "spinlock.h"

#include <stdint.h>

enum {
    VERSIONS_PER_ROW = 7
};

typedef struct {
    /* 0 when unused. Else the creator's xid, above a hint bit that says that it committed. */
    _Atomic uint64_t stamp;
    _Atomic int64_t value; /* atomic for the sake of a snapshot that is too old, which may race with reuse */
} Version;

typedef struct {
    _Alignas(ISOLATION) SpinLock write_lock;
    Version versions[VERSIONS_PER_ROW];
} Row;
