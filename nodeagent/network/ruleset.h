/* The table's chains, sets and rules. They never change: a policy is an entry in a map. */
#pragma once

#include "nodeagent/network/firewall.h"
#include "nodeagent/network/netfilter.h"

#define TABLE "paddock"
#define ENTRY_CHAIN "from_guests"

/* Holds every guest, and leads to the chain of ACCESS_NONE. */
#define GUESTS_MAP "guests"

/*
 * Comes first, and gives a guest's `enum access`. It holds no verdicts, because for each new one
 * the kernel checks all the others again.
 */
#define ACCESS_MAP "access"

/* Of both maps. */
struct guest_key {
    char tap[IFNAMSIZ];
    uint32_t source;
};

const char *chain_of(enum access access);

/* Each has its table and its name. */
nft_chain *chain_new(const char *name);
nft_rule *rule_new(const char *chain);
nft_set *set_new(const char *name);

/* Adds the changes that replace the table. */
void ruleset_build(struct nft_batch *batch);
