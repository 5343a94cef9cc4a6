/* Sandboxes, the indexes that find them and the totals that count them. */
#pragma once

#include "scheduler/core/call.h"

int sandbox_by_age(const void *a, const void *b);
int sandbox_by_due(const void *a, const void *b);

/* Of expired ones: those without a name first, since a name's record guards against its reuse. */
int sandbox_by_worth(const void *a, const void *b);

/* For core.by_tag. */
GHashTable *sandbox_tags_new(void);

/* Adds a sandbox that is on no node yet. */
struct sandbox *sandbox_add(core *c, const PbSandboxRecord *record);

/* Takes it off its node and out of every index, and frees it. */
void sandbox_delete(core *c, struct sandbox *self);
void sandbox_free(void *sandbox);

/* Moves it to a node and reserves its size there. */
void sandbox_assign(core *c, struct sandbox *self, struct node *node, const char *digest,
                    uint64_t epoch);

/* Brings its node's, its tenant's and the cluster's totals into line after any change to it. */
void sandbox_account(core *c, struct sandbox *self);

/* From its node. A parked sandbox's state is its record's. */
void sandbox_learn_state(core *c, struct sandbox *self, PbSandboxState state);

/* 0 for never. */
int64_t sandbox_expires_us(const struct sandbox *self);

/* Files it under the time when it expires or its lease ends, or if it is final, is dropped. */
void sandbox_schedule(core *c, struct sandbox *self);

/* Lost or expired. */
bool sandbox_is_final(const struct sandbox *self);
bool sandbox_is_ending(const struct sandbox *self);

/* Whether its node is likely to register with this new leader in a moment. */
bool sandbox_awaits_node(const core *c, const struct sandbox *self);

/* A member sees only what keys of its own name created. */
bool key_sees(const PbKeyRecord *key, const char *owner);

/* By id or name. One that the caller may not see is NULL, like one that does not exist. */
struct sandbox *sandbox_find(const core *c, const call *from, const char *target);
bool fail_absent(const char *target, GError **err);

/* The same, but it fails if there is none. */
struct sandbox *sandbox_require(const core *c, const call *from, const char *target, GError **err);

/* Fails, saying why a final sandbox cannot be used. */
bool fail_final(const struct sandbox *self, GError **err);
bool fail_unreachable(const struct sandbox *self, GError **err);

/* "" if it has none. */
const char *sandbox_name(const struct sandbox *self);

/* Its name, or failing that its id. */
const char *sandbox_label(const struct sandbox *self);

PbSettings *sandbox_settings(const struct sandbox *self);
PbTimers sandbox_timers(const struct sandbox *self);

/* As its tenant is told. */
PbSandboxState sandbox_state(const struct sandbox *self);

/* What its node is asked to hold. It borrows from both arguments. */
PbPlacement sandbox_placement(const struct sandbox *self, PbSettings *settings);
