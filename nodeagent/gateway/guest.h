/* A sandbox, for as long as it has its slot. */
#pragma once

#include "common/network/policy.h"
#include "nodeagent/gateway/intercept/intercept.h"
#include "nodeagent/gateway/names.h"

enum flow_kind {
    FLOW_TCP,
    FLOW_UDP,
    FLOW_LOOKUP,
    FLOW_KINDS
};

/* Apart, so that a flood of one kind of event hides none of another. */
enum tally_kind {
    TALLY_ALLOWED,
    TALLY_REFUSED,
    TALLY_GRANT,
    TALLY_KINDS
};

/* Counted: its slot holds it, and each of its flows. */
typedef struct guest {
    PbEgress *egress; /* without its interception */
    policy *policy;
    interceptor *interceptor; /* NULL if it never had a grant */
    names *names;

    GQueue flows;
    unsigned counts[FLOW_KINDS];
    unsigned to_companions; /* among its TCP flows */
    GHashTable *exchanges;  /* its UDP flows, by their ends */
    int64_t paid_until_us;  /* when the bytes that it has moved will have been within its rate */

    struct tally {
        int64_t paid_until_ms;
        PbEgressEvent *untold; /* the first that came too fast, and a count of the others */
    } tallies[TALLY_KINDS];
    char last_refused_lookup[NAME_SIZE];
} guest;

guest *guest_new(void);
guest *guest_ref(guest *self);
void guest_unref(guest *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(guest, guest_unref)

/* Takes the egress. Its flows are still to be judged again. */
bool guest_update(guest *self, PbEgress *egress, GError **err);

/* Whether any public address will do, so that only `deny` depends on names. */
bool guest_is_unrestricted(const guest *self);

/* Whether `allow` has a name with that port spelled out. */
bool guest_lists_port(const guest *self, uint16_t port);

/* As names_at, but it also knows what an earlier gateway gave for the names in `allow`. */
const struct known_name *guest_name_at(guest *self, uint32_t address);

/* The guest with that address, or NULL. */
guest *guest_at(uint32_t address);

/* Where a slot's guest is kept; NULL for a number that is too large. */
guest **guest_slot(uint32_t number);
