/*
 * A writer trusts a piece that is there, so one that has rotted would spoil every later state that
 * has the same bytes. A reader that finds one says so, and the next writer clears it away.
 */
#pragma once

#include "nodeagent/content/object.h"

void damage_report(const struct space *space, const stored_name *piece);

/* Deletes each reported piece that is still damaged, in a turn, so that other writers notice. */
bool damage_clear(const struct space *space, GError **err);
