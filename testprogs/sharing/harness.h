/*
 * What the known-answer programs have in common. Each defines scenario(), runs for the seconds given as its
 * argument, and prints its own answer: "expect VERDICT[,VERDICT] 0xLINE" for each address of the line, or
 * "expect none". Built with -DFIXED, a program becomes its twin, in which APART cures the false sharing.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LINE 64
#define ON_A_LINE __attribute__((aligned(LINE)))
#ifdef FIXED
#define APART ON_A_LINE
#define EXPECT_FALSE_SHARING(address) expect_nothing()
#else
#define APART
#define EXPECT_FALSE_SHARING(address) expect("false", address)
#endif

void scenario(void);

/* `verdicts` lists those that are right, with commas between. */
void expect(const char *verdicts, const volatile void *address);
void expect_nothing(void);

typedef void Work(int worker, void *shared);

/* Both return when the time is up and every worker has seen that. */
void run_threads(int count, Work *work, void *shared);
void run_processes(int count, Work *work, void *shared);

/* For programs that make their own threads: ends running() when the time is up. */
void start_timer(void);

/* Keeps this thread, and those that it starts, to the nth of the CPUs that it may use, if there are so many.
 */
void pin_to_cpu(int nth);

void *must(void *allocated);

typedef struct {
    volatile int stopped;
} ON_A_LINE Control;

extern Control control;

static inline bool running(void)
{
    return !control.stopped;
}

#ifdef __cplusplus
}
#endif
