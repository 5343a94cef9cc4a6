/*
 * Updating and ending sandboxes. To end, the record is deleted first, so that a crash cannot bring
 * the sandbox back; until that is committed the sandbox keeps its name. One that is lost or expires
 * is retired in the same order, but its record stays.
 */
#pragma once

#include "scheduler/core/action.h"
#include "scheduler/core/sandboxes/change.h"

/* Finds one that lifecycle_update may change. With *found left unset, the call waits for that. */
bool lifecycle_find_settled(core *c, call *from, const char *target, struct sandbox **found,
                            GError **err);

/* For a living sandbox that is not changing otherwise. */
void lifecycle_update(core *c, struct sandbox *sandbox, map *labels, PbTimers timers);

/* Writes its record as it now is. */
void lifecycle_write(core *c, const struct sandbox *sandbox);

/* Tells its node its idle timeout. */
void lifecycle_retime(core *c, const struct sandbox *sandbox);

/* Makes it EXPIRED, or LOST unless it can come back from the store. Good in any state. */
void lifecycle_retire(core *c, struct sandbox *sandbox, PbSandboxState state);

/* Expires sandboxes, and drops those that have long been final. */
void lifecycle_tick(core *c);

/* Good in any state. The destroyer, which may be NULL, is held until its node has removed it. */
void lifecycle_end(core *c, struct sandbox *sandbox, call *destroyer);

/* Its node does not hold it, and never will again. */
void lifecycle_let_go(core *c, struct sandbox *sandbox);

/* Fails every call that waits for a write. */
void lifecycle_stalled(core *c);

/* Has a call served again once the sandbox's change or move is over. Fails if the store is stalled.
 */
bool lifecycle_await(const core *c, call *from, struct sandbox *sandbox, GError **err);
