/* What the audit log is told of a public call: each whose method has an audit type is recorded. */
#pragma once

#include "common/base/method.h"

/* Set `method`, and zero the rest. */
typedef struct {
    const struct method *method;
    const PbCaller *caller;
    GBytes *request, *reply;
    char *sandbox_id, *sandbox_name;
    bool started;
} trail;

/* The call has been admitted, and this is its first message. `caller` must outlive the trail. */
void trail_begin(trail *self, const PbCaller *caller, GBytes *request);

/* For whoever holds that very `caller`: the call's sandbox is found; its node has answered. */
void trail_found(const PbCaller *caller, const PbSandbox *sandbox);
void trail_started(const PbCaller *caller);

/* The reply of a unary call. */
void trail_replied(const PbCaller *caller, GBytes *reply);

/* caller is NULL if the key was not good, and error is NULL for success. */
void trail_end(trail *self, const PbCaller *caller, const GError *error);
