/* The names of templates that every program knows. */
#pragma once

#include "common/base/defaults.h"
#include "common/base/error.h"

#define AUTO_TEMPLATE "auto"

/* Sorted, and ends with NULL. */
extern const char *const built_in_templates[];

/* The name in such an error, or NULL if it is another. */
char *error_names_unbuilt(const GError *error);
