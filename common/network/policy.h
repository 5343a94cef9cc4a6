/* Network policy: what its entries mean, and what they decide. It does no I/O. */
#pragma once

#include "common/base/method.h"

/* An entry as it is stored and shown. Fails with INVALID_ARGUMENT, and the reason. */
char *policy_entry_canonical(const char *text, GError **err);

/* Ready for lookups whose cost does not grow with its entries. */
typedef struct policy policy;

policy *policy_new(const PbEgress *egress, GError **err);
void policy_free(policy *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy, policy_free)

/*
 * Each gives NULL if it is allowed, and otherwise the reason, as static text for the log. Names
 * are in lower case with no final dot. Addresses are IPv4, in host byte order.
 */

/* Whether a guest may look the name up. */
const char *policy_judge_lookup(const policy *self, const char *name);

/* Before anything is resolved. name is NULL if the guest gave only `address`, and else decides. */
const char *policy_judge(const policy *self, const char *name, uint32_t address, uint16_t port,
                         bool udp);

/* Of a name on a connection that its address allows: only `deny` counts. name may be NULL. */
const char *policy_judge_denied(const policy *self, const char *name, uint16_t port);

/* Of the address that is about to be dialled: the shut ranges, and what `deny` names by address. */
const char *policy_judge_address(const policy *self, uint32_t address, uint16_t port);

/* Whether the operator opened this very address. A wider range does not open a cluster's machine.
 */
bool policy_singles_out(const policy *self, uint32_t address, uint16_t port);
