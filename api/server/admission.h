/* Who may make a call, and for how long: a call stays open only while its key is good. */
#pragma once

#include "api/server/allowance.h"
#include "common/rpc/server.h"

#define TENANT_CALLS_DEFAULT 2048

/* Zero it first. */
typedef struct {
    PbCaller *caller; /* set once the key is known to be good, even if the call is then refused */

    char *hash;
    allowance *allowance;
    int64_t expires; /* on the scale of now_ms */
    fiber *fiber;    /* set while it is among the open calls */
    GList link;
    bool doubted;
    GError *verdict; /* why it was ended */
} admission;

/* Call it once. tenant_calls_max is how many calls one tenant may have open. */
void admission_start(uint64_t tenant_calls_max);

/* Checks the key, its role and its tenant's limits. The fiber is cancelled if the key goes bad. */
bool admission_begin(admission *self, const struct rpc_call *call, GError **err);

/* The same for a call that a front end makes with a key. */
bool admission_begin_as(admission *self, const char *key_hash, const struct method *method,
                        GError **err);

/*
 * For a request that anyone may make under that key. Those get only a part of its tenant's limits,
 * so that they cannot lock the tenant out.
 */
allowance *admission_enter_stranger(const char *key_hash, GError **err);

/* Whom the HTTP server charges for a request under that key: its tenant, or NULL if unknown. */
const char *admission_party(const char *key_hash);

/* The deadline for an admitted call's work, as fiber_limit takes it: when its key expires. */
int64_t admission_time_left(const admission *self);

/* For an admitted call that failed: if its key was the reason, says so in place of *err. */
void admission_explain(const admission *self, GError **err);

/* From now on, revoking its key does not end it. */
void admission_let_finish(admission *self);

void admission_clear(admission *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(admission, admission_clear)

/*
 * Ends the calls of the keys that are revoked, and checks again those of the tenants that are
 * named. NULL is for a new link, after which every key is in doubt.
 */
void admission_forget(const PbForgetRequest *forget);
