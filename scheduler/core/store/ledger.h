/*
 * The bytes that each tenant has in the store, against its quota: those of the saved states that
 * its records point to, before compression. A part that several states share counts once.
 */
#pragma once

#include "scheduler/core/state.h"

GHashTable *ledgers_new(void);

/* Says which state an owner, such as a sandbox's id, now points to: with NULL, none. */
void stored_set(core *c, const char *tenant, const char *owner, const PbSavedState *state);

/* The same for a document of any kind, as it comes or goes. */
void stored_note_document(core *c, const PbDocument *document, bool present);

uint64_t stored_bytes(const core *c, const char *tenant);

/* Of a state that is counted: its bytes that no other owner has. */
uint64_t stored_alone(const core *c, const char *tenant, const PbSavedState *counted);

/* Fails if one more state would pass the quota, or with NULL if the quota is reached. */
bool stored_check(const core *c, const struct tenant *tenant, const PbSavedState *more,
                  GError **err);
