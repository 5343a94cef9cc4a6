/* Giving a sandbox a guest, with its network and its volumes, and clearing up after it. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

extern const struct lifecycle node_lifecycle;

bool sandbox_place(const PbPlacement *placement, GError **err);

/* One that an earlier process held. Takes its disk, and its vm unless that is NULL. */
void sandbox_adopt(const PbDiskRecord *record, disk *found, vm *running);

void sandbox_take_guest(sandbox *self, vm *running);

/*
 * With `busy` held and a guest there. The process that it was adopted from may have died while it
 * booted, before it was hardened or had its volumes. A restore would do neither.
 */
bool sandbox_finish_claim(sandbox *self, GError **err);

/* Whether its disk must outlast a restart. */
bool sandbox_is_kept(const sandbox *self);
