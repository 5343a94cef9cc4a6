/* A sandbox as its tenant is shown it. */
#pragma once

#include "scheduler/core/call.h"

/* It borrows from the sandbox, and points into itself. */
typedef struct {
    PbSandbox message;
    PbTimestamp created_at, expires_at, stored_at;
    PbTimers timers;
    PbLease lease;
    PbTimestamp lease_ends_at;
} sandbox_view;

void sandbox_describe(const struct sandbox *self, sandbox_view *view);
void sandbox_view_clear(sandbox_view *view);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sandbox_view, sandbox_view_clear)

/* The same, for pb_free. */
PbSandbox *sandbox_copy(const struct sandbox *self);

/* Answers an Acquire or a CreateSandbox, and returns true. */
bool reply_with_sandbox(core *c, call *to, const struct sandbox *sandbox, bool created);
