/* The second global of linked_globals.c. The common section keeps other data from coming between. */
#include "harness.h"

volatile long bytes_logged APART __attribute__((section(".data.counters")));
