/* Each slot's tap: an unbridged /31 between the node's namespace and one guest. */
#pragma once

#include <net/if.h>

#include "common/base/error.h"

struct tap {
    char name[IFNAMSIZ];
    uint32_t node_address; /* in host byte order */
    uint32_t guest_address;
};

struct tap tap_of(int slot);

/* With its entry in the firewall. It outlives the node's process. */
bool tap_create(int slot, GError **err);
void tap_remove(int slot);

/*
 * Sets up the firewall for the slots that are held. Other taps are left over from a crash: they
 * are removed in the background, and their slots held until then.
 */
bool taps_recover(GError **err);
