/* The tables that a user gives beside a program or a recording. */
#pragma once

#include "layout/layout.h"

/* Merges the files' tables into a new `*tables`, which is NULL if `paths` is NULL or empty, or on failure. */
bool hm_layout_open_given(char *const *paths, HmLayout **tables, GError **error);
