/* Layout tables for the shared types, and the names under which hitmap reports the engine's memory. */
#pragma once

#include "engine.h"

void bindings_declare(const Engine *engine);
void bindings_end(const Engine *engine);
