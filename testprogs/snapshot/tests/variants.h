/* Runs one test on variants of the engine, chosen so that every two choices of its flags meet in one. */
#pragma once

#include "launch.h"

#include <glib.h>

/* The low half of the xids wraps within the first few transactions of an engine that starts here. */
#define JUST_BEFORE_WRAP ((Xid)UINT32_MAX - 1)

/* `config` has the variant's fields set, and the test fills in the rest. */
typedef void VariantTest(EngineConfig config, const void *data);

void add_for_each_variant(const char *name, VariantTest *test, const void *data);

/* Fills in the commit log's size and the first xid, where they are 0. */
Engine *create_engine(EngineConfig config);

/* Fails the test unless every backend succeeds. */
void run_backends(const Engine *engine, void (*run)(Client *, const void *), const void *context);

/* Zeroed memory that forked backends share. It lasts until the test program ends. */
void *allocate_shared(size_t size);
