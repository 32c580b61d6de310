/* The command line. */
#pragma once

#include "workload.h"

typedef struct {
    EngineConfig engine;
    Workload workload;
    double seconds; /* 0 when the run ends after a number of transactions */
    bool wants_help;
} Options;

extern const char options_help[];

/* Prints one line on failure. */
bool options_parse(Options *options, int argc, char **argv);
