/*
 * An API server's or a node's link to the leading scheduler, over nng. Both ends make unary calls
 * on it, which arrive in the order sent. It proves each end's identity, finds the leader, and
 * dials again by itself.
 */
#pragma once

#include "common/base/method.h"
#include "common/pki/identity.h"

struct uplink;

struct uplink_config {
    const char *const *urls; /* of every scheduler */
    const identity *identity;
    /*
     * Runs in a fiber for each new link, before any other call is made or served on it; calls that
     * it makes itself go through. The term grows with each leader, and the uplink never follows an
     * older one than it has seen. Failing drops the link, to be tried again.
     */
    bool (*linked)(const char *cluster_id, uint64_t term, void *arg, GError **err);
    /* Optional. A callback for the end of a link that was up. */
    void (*unlinked)(void *arg);
    /*
     * Serves one call from the scheduler, in a fiber of its own that has the call's deadline and
     * request id. Fibers start in the order that calls came, and outlive the link.
     */
    GBytes *(*serve)(const struct method *method, GBytes *request, void *arg, GError **err);
    void *arg;
};

/* Lasts as long as the process, and so must all that config points to. */
struct uplink *uplink_start(const struct uplink_config *config, GError **err);

/* From now on the leader renews the link's identity, which is `me`, whenever that is due. */
void uplink_renew(struct uplink *link, identity *me);

bool uplink_is_up(const struct uplink *link);

/* When a leader last sent a frame, on the scale of now_ms; 0 if none has. */
int64_t uplink_last_heard(const struct uplink *link);

/*
 * Calls the scheduler, with the fiber's deadline and request id; caller may be NULL. Fails at once
 * with UNAVAILABLE while the link is down, and with the same if it goes down meanwhile.
 */
GBytes *uplink_call(struct uplink *link, enum method_id method, const PbCaller *caller,
                    GBytes *request, GError **err);

/* The same with decoded messages; free the reply with pb_free. */
void *uplink_call_pb(struct uplink *link, enum method_id method, const PbCaller *caller,
                     const void *request, GError **err);
