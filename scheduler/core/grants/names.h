/* The names of grants in a sandbox's settings. */
#pragma once

#include "scheduler/core/reply.h"

/* Checked, sorted and without repeats, so that equal sets pack equally. It borrows the names. */
GPtrArray *grant_names(const PbSettings *settings, GError **err);

/* As settings_match. Both are as grant_names leaves them. */
bool grant_names_match(const PbSettings *asked, const PbSettings *has, GError **err);
