/*
 * Thread by thread. Two threads meet on a line with a verdict when both use it and one of them writes.
 * Samples do not say who took a line from whom, so no cost is divided among a thread's rivals.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    HM_MOST_MATRIX_THREADS = 256
};

/* A thread on one line. */
typedef struct {
    uint32_t thread, pid, tid;
    const char *name;
    double share;
    bool writes;
} HmLineThread;

typedef struct {
    uint32_t thread, pid, tid;
    const char *name;
    uint32_t lines; /* with a verdict */
    double share;   /* on those */
} HmMatrixThread;

typedef struct {
    uint32_t lines;     /* on which the two meet */
    double share;       /* that the row's thread has on those */
    uint64_t transfers; /* of those lines, from the column's thread to the row's */
} HmMatrixCell;

typedef struct {
    GArray *threads;           /* HmMatrixThread: the costliest, in order of creation */
    uint32_t threads_left_out; /* past HM_MOST_MATRIX_THREADS */
    HmMatrixCell *cells;       /* row after row */
} HmMatrix;

/* Takes HmLines, and borrows their threads' names. */
HmMatrix *hm_matrix_new(const GPtrArray *lines);
void hm_matrix_free(HmMatrix *matrix);

static inline HmMatrixCell *hm_matrix_cell(const HmMatrix *matrix, size_t row, size_t column)
{
    return &matrix->cells[row * matrix->threads->len + column];
}
