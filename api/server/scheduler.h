/* The link to the scheduler, made to ride out its restart. */
#pragma once

#include "common/link/uplink.h"

/* How long a call waits for a link. A scheduler restarts in less. */
#define SCHEDULER_WAIT_MS 5000

/* How long what the scheduler said is trusted once the link is down. */
#define SCHEDULER_TRUST_MS 30000

/* serve is as in uplink_config. */
bool scheduler_start(const char *const *urls, const identity *self,
                     GBytes *(*serve)(const struct method *, GBytes *, void *, GError **),
                     GError **err);

/* Counts links. What was learned over an earlier one may have been revoked unseen. */
uint64_t scheduler_link_number(void);

bool scheduler_is_trusted(void);

/* If the link breaks before the answer comes, a repeatable call is made again on the next. */
GBytes *scheduler_call(enum method_id method, const PbCaller *caller, GBytes *request,
                       bool repeatable, GError **err);
