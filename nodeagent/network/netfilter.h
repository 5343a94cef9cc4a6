/* Requests to nftables, over one netlink socket that threads take in turn. All of it blocks. */
#pragma once

/* First, or the kernel's headers define its names again. */
#include <netinet/in.h>

#include <libmnl/libmnl.h>
#include <libnftnl/chain.h>
#include <libnftnl/common.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/set.h>
#include <libnftnl/table.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>

#include "common/base/error.h"

typedef struct nftnl_table nft_table;
typedef struct nftnl_chain nft_chain;
typedef struct nftnl_rule nft_rule;
typedef struct nftnl_set nft_set;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nft_table, nftnl_table_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nft_chain, nftnl_chain_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nft_rule, nftnl_rule_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nft_set, nftnl_set_free)

/* Messages are small and their number is fixed by the code, never by input. */
struct nft_batch {
    _Alignas(struct nlmsghdr) char buffer[24576];
    size_t used;
    struct nlmsghdr *last;
};

/* On a thread inside the namespace; the socket stays there whichever thread uses it. */
bool netfilter_open(GError **err);

/* Starts the next message in a zeroed batch, for a libnftnl build_payload call to fill. */
struct nlmsghdr *nft_change(struct nft_batch *batch, uint16_t type, uint16_t flags);

/* Applies all of the changes or none. */
bool nft_commit(struct nft_batch *batch, GError **err);

/* The same pair for one query; each reply goes to the callback. */
struct nlmsghdr *nft_query(struct nft_batch *batch, uint16_t type, uint16_t flags);
bool nft_fetch(struct nft_batch *batch, mnl_cb_t on_reply, void *arg, GError **err);
