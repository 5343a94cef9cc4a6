/* The link to the scheduler, made to ride out a change of leader. */
#pragma once

#include "common/link/uplink.h"

/* How long one call waits for a leader, in all. A new one serves in less. */
#define SCHEDULER_WAIT_MS 8000

struct scheduler_config {
    const char *const *urls;
    identity *identity;
    /* A callback for each new link: what was said over an earlier one may have been taken back. */
    void (*linked)(void);
    /* As in uplink_config. */
    GBytes *(*serve)(const struct method *method, GBytes *request, void *arg, GError **err);
};

/* All that config points to must last as long as the process. */
bool scheduler_start(const struct scheduler_config *config, GError **err);

/* Whether it was heard from so lately that what it said before may still be acted on. */
bool scheduler_is_trusted(void);

/* Fails unless there is a link. The message is fit for strangers. */
bool scheduler_check(GError **err);

/*
 * If the link breaks before the answer comes, the call is made again on the next, under the same
 * call id. caller may be NULL.
 */
GBytes *scheduler_call(enum method_id method, const PbCaller *caller, GBytes *request,
                       GError **err);

/* The same with decoded messages; free the reply with pb_free. */
void *scheduler_call_pb(enum method_id method, const PbCaller *caller, const void *request,
                        GError **err);
