/* A unit test is a function named for the fact that it pins. */
#pragma once

#include <glib.h>

#define ADD_TEST(fact) g_test_add_func("/" #fact, fact)
