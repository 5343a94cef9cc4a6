/* Puts the kernel's replies into words. Each is a callback for nft_fetch, and adds one line. */
#pragma once

#include "nodeagent/network/netfilter.h"

struct description {
    GStrvBuilder *lines;
    GPtrArray *chains; /* gains the name of each that a rule leads to, once */
};

int describe_rule(const struct nlmsghdr *reply, void *description);

/* What a base chain does with packets that no rule decided. */
int describe_policy(const struct nlmsghdr *reply, void *lines);
