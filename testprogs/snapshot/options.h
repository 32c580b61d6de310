/* The command line. */
#pragma once

#include "workload.h"

typedef struct {
    EngineConfig engine;
    Workload workload;
    double zipf_exponent; /* 0 for uniform keys */
    double seconds;       /* 0 when the run ends after a number of transactions */
    bool wants_help;
} Options;

void options_print_help(void);

/* Prints one line on failure. */
bool options_parse(Options *options, int argc, char **argv);
