/* Sandboxes and the indexes that find them. */
#pragma once

#include "scheduler/core/state.h"

/* Makes one if there is none. */
struct tenant *tenant_get(core *c, const char *name);
void tenant_free(void *tenant);

/* Adds a sandbox that is on no node yet. */
struct sandbox *sandbox_add(core *c, const PbSandboxRecord *record);

/* Takes it off its node and out of every index, and frees it. */
void sandbox_delete(core *c, struct sandbox *self);
void sandbox_free(void *sandbox);

/* Moves it to a node and reserves its size there. */
void sandbox_assign(struct sandbox *self, struct node *node, const char *store_id,
                    const char *digest, uint64_t epoch);

/* Whether it counts against its node's capacity. */
void sandbox_reserve(struct sandbox *self, bool reserved);

/* By id or name. Another tenant's is NULL, like one that does not exist. */
struct sandbox *sandbox_find(const core *c, const struct tenant *tenant, const char *target);

/* "" if it has none. */
const char *sandbox_name(const struct sandbox *self);

/* Its name, or failing that its id. */
const char *sandbox_label(const struct sandbox *self);

PbSettings *sandbox_settings(const struct sandbox *self);

/* What its node is asked to hold. It borrows from both arguments. */
PbPlacement sandbox_placement(const struct sandbox *self, PbSettings *settings);

/* What its tenant is shown. It borrows from the sandbox, and points into itself. */
typedef struct {
    PbSandbox message;
    PbTimestamp created_at;
} sandbox_view;

void sandbox_describe(const struct sandbox *self, sandbox_view *view);
void sandbox_view_clear(sandbox_view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sandbox_view, sandbox_view_clear)
