/* What records reach in the store. The rest is collected. */
#pragma once

#include "scheduler/core/state.h"

typedef struct roots roots;

/* Keeps a state, its parts and its template. Accepts NULL, and a state that is not stored yet. */
void roots_add(roots *self, const struct tenant *tenant, const PbSavedState *state);

/*
 * Each kind of record that points to saved states has one of these, in the table in roots.c. It
 * adds every state that a record names, or that a create or a restore under way starts from.
 */
typedef void (*roots_fn)(const core *c, roots *into);
