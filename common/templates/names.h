/* The names of templates that every program knows. */
#pragma once

#include "common/base/defaults.h"
#include "common/base/error.h"

#define AUTO_TEMPLATE "auto"

/* Starts the FAILED_PRECONDITION of `fail_if_unbuilt`. The name and a space follow. */
#define UNBUILT "unbuilt template "

/* Sorted, and ends with NULL. */
extern const char *const built_in_templates[];

/* The name in such an error, or NULL if it is another. */
char *error_names_unbuilt(const GError *error);
