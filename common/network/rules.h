/* A list of entries, as tables: a match costs a lookup for each label or prefix length. */
#pragma once

#include "common/network/entry.h"

typedef struct rules rules;

/* What a name with no port stands for. */
enum bare_name {
    BARE_IS_WEB,
    BARE_IS_ALL_PORTS
};

/* Stands for a port that no entry names, so only entries for all ports match it. */
#define UNNAMED_PORT 0

rules *rules_new(char *const *entries, size_t count, enum bare_name bare, GError **err);
void rules_free(rules *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rules, rules_free)

/* By name if there is one, and otherwise by address. */
bool rules_match(const rules *self, const char *name, uint32_t address, uint16_t port);

/* Whether an entry is for that one address, and not for a wider range. */
bool rules_single_out(const rules *self, uint32_t address, uint16_t port);

/* Whether they match all that the entry would allow. */
bool rules_cover(const rules *self, const struct net_entry *entry);

/* Adds, as uint16_t, each port that the entries for that name spell out. */
void rules_list_ports(const rules *self, const char *name, GArray *ports);
