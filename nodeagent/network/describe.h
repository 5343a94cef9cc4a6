/* Puts the kernel's replies into words. Each is a callback for nft_fetch, and adds one line. */
#pragma once

#include "nodeagent/network/netfilter.h"

int describe_rule(const struct nlmsghdr *reply, void *lines);

/* What a base chain does with packets that no rule decided. */
int describe_policy(const struct nlmsghdr *reply, void *lines);
