/*
 * Sandboxes at rest. A node wakes a sandbox that it has paused, until it stores the pause: from
 * then on that epoch never runs again, and the record is parked. So a parked sandbox can be placed
 * anywhere without asking its node, and one that is not parked goes back only as a recovery, of
 * which its tenant is told.
 */
#pragma once

#include "scheduler/core/action.h"
#include "scheduler/core/store/roots.h"

bool sandbox_is_parked(const struct sandbox *self);

/* It is parked, and no node holds it. */
bool sandbox_is_away(const struct sandbox *self);

/* A node has been or is being asked to start it again, and is not known to have done so. */
bool sandbox_is_arriving(const struct sandbox *self);

/* A shallow copy, to change and give to rest_store. */
PbRest rest_of(const struct sandbox *self);

/* Takes a copy, or with NULL drops it, and changes nothing else. */
void rest_load(core *c, struct sandbox *self, const PbRest *rest);

/* Takes effect at once, and is written. */
void rest_store(core *c, struct sandbox *self, const PbRest *rest);

/* Its node has stored it, and will not wake it. */
void rest_park(core *c, struct sandbox *self, const PbSavedState *state);

/* Has the node that holds a parked sandbox let go of it. */
void rest_release(core *c, struct sandbox *self);

/* Its node has started it, or has surely not. */
void rest_arrived(core *c, struct sandbox *self);
void rest_turned_back(core *c, struct sandbox *self);

/* Its node has said what state it is in, and no move is under way: ends one that was cut off. */
void rest_settle(core *c, struct sandbox *self);

/* Its node no longer has it. Parks it in its last stored state; false if there is none. */
bool rest_recover(core *c, struct sandbox *self);

/* For a use whose reply could not carry the news of a recovery: fails until someone has had it. */
bool rest_check_told(const struct sandbox *self, GError **err);

/* For a reply that carries the news of a recovery to someone who will read it. */
void rest_news_told(core *c, struct sandbox *self);

/* When it has been paused for as long as its tenant allows, or 0. */
int64_t rest_expires_us(const struct sandbox *self);
uint32_t tenant_keep_paused_seconds(const struct tenant *tenant);

void rest_roots(const core *c, roots *into);
