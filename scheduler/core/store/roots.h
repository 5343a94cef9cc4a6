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

/* The rest is for the sweep. */

roots *roots_gather(const core *c);
void roots_free(roots *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(roots, roots_free)

/* Whether anyone wants the template or the state with that digest. */
bool roots_have(const roots *self, const char *digest);

PbSweepOrder *roots_order(const roots *self);
