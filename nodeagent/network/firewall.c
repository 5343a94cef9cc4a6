#include "nodeagent/network/firewall.h"

#include <arpa/inet.h>

#include "nodeagent/network/describe.h"
#include "nodeagent/network/ruleset.h"

bool firewall_install(GError **err)
{
    struct nft_batch batch = { 0 };

    ruleset_build(&batch);
    return netfilter_open(err) && nft_commit(&batch, err);
}

/* The map, holding only this guest's entry. `entry` may be NULL, if it is to have no value. */
static nft_set *map_entry(const char *name, const struct tap *tap, struct nftnl_set_elem **entry)
{
    nft_set *map = set_new(name);
    struct nftnl_set_elem *only = nftnl_set_elem_alloc();
    struct guest_key key = { .source = htonl(tap->guest_address) };

    g_strlcpy(key.tap, tap->name, sizeof key.tap);
    nftnl_set_elem_set(only, NFTNL_SET_ELEM_KEY, &key, sizeof key);
    nftnl_set_elem_add(map, only);
    if (entry)
        *entry = only;
    return map;
}

static void delete_entry(struct nft_batch *batch, const char *name, const struct tap *tap)
{
    g_autoptr(nft_set) map = map_entry(name, tap, NULL);

    nftnl_set_elems_nlmsg_build_payload(nft_change(batch, NFT_MSG_DELSETELEM, 0), map);
}

bool firewall_add(const struct tap *tap, GError **err)
{
    struct nft_batch batch = { 0 };
    struct nftnl_set_elem *entry;
    g_autoptr(nft_set) map = map_entry(GUESTS_MAP, tap, &entry);

    nftnl_set_elem_set_u32(entry, NFTNL_SET_ELEM_VERDICT, NFT_JUMP);
    nftnl_set_elem_set_str(entry, NFTNL_SET_ELEM_CHAIN, chain_of(ACCESS_NONE));
    nftnl_set_elems_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWSETELEM, NLM_F_CREATE), map);
    return nft_commit(&batch, err);
}

void firewall_remove(const struct tap *tap)
{
    struct nft_batch batch = { 0 };

    delete_entry(&batch, GUESTS_MAP, tap);
    nft_commit(&batch, NULL);
}

bool firewall_change(const struct tap *tap, enum access from, enum access to, GError **err)
{
    struct nft_batch batch = { 0 };
    struct nftnl_set_elem *entry;
    g_autoptr(nft_set) map = map_entry(ACCESS_MAP, tap, &entry);

    nftnl_set_elem_set_u32(entry, NFTNL_SET_ELEM_DATA, to);
    if (from != ACCESS_NONE)
        delete_entry(&batch, ACCESS_MAP, tap);
    if (to != ACCESS_NONE)
        nftnl_set_elems_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWSETELEM, NLM_F_CREATE),
                                            map);
    return nft_commit(&batch, err);
}

static int read_chain_name(const struct nlmsghdr *reply, void *arg)
{
    g_autoptr(nft_set) map = nftnl_set_alloc();
    char **chain = arg;

    if (nftnl_set_elems_nlmsg_parse(reply, map) < 0)
        return MNL_CB_ERROR;
    struct nftnl_set_elems_iter *entries = nftnl_set_elems_iter_create(map);
    struct nftnl_set_elem *entry = nftnl_set_elems_iter_next(entries);
    if (entry && nftnl_set_elem_is_set(entry, NFTNL_SET_ELEM_CHAIN))
        *chain = g_strdup(nftnl_set_elem_get_str(entry, NFTNL_SET_ELEM_CHAIN));
    else if (entry && nftnl_set_elem_get_u32(entry, NFTNL_SET_ELEM_DATA) <= ACCESS_FULL)
        *chain = g_strdup(chain_of(nftnl_set_elem_get_u32(entry, NFTNL_SET_ELEM_DATA)));
    nftnl_set_elems_iter_destroy(entries);
    return MNL_CB_OK;
}

/* NULL if the map has no entry for the guest. */
static char *chain_in(const char *name, const struct tap *tap)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_set) map = map_entry(name, tap, NULL);
    char *chain = NULL;

    nftnl_set_elems_nlmsg_build_payload(nft_query(&batch, NFT_MSG_GETSETELEM, 0), map);
    nft_fetch(&batch, read_chain_name, &chain, NULL);
    return chain;
}

/* The chain, and each that it leads to. */
static bool describe_chains(const char *first, GStrvBuilder *lines, GError **err)
{
    g_autoptr(GPtrArray) chains = g_ptr_array_new_with_free_func(g_free);

    g_ptr_array_add(chains, g_strdup(first));
    for (unsigned i = 0; i < chains->len; i++) {
        struct nft_batch batch = { 0 };
        g_autoptr(nft_rule) filter = rule_new(chains->pdata[i]);

        nftnl_rule_nlmsg_build_payload(nft_query(&batch, NFT_MSG_GETRULE, NLM_F_DUMP), filter);
        if (!nft_fetch(&batch, describe_rule, &(struct description){ lines, chains }, err))
            return false;
    }
    return true;
}

static bool describe_default(GStrvBuilder *lines, GError **err)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_chain) entry = chain_new(ENTRY_CHAIN);

    nftnl_chain_nlmsg_build_payload(nft_query(&batch, NFT_MSG_GETCHAIN, 0), entry);
    return nft_fetch(&batch, describe_policy, lines, err);
}

GStrv firewall_read_back(const struct tap *tap, GError **err)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autofree char *chain = chain_in(ACCESS_MAP, tap) ?: chain_in(GUESTS_MAP, tap);
    char address[INET_ADDRSTRLEN];

    /* A guest with no entry gets only the default. */
    if (chain) {
        inet_ntop(AF_INET, &(uint32_t){ htonl(tap->guest_address) }, address, sizeof address);
        g_autofree char *line =
            g_strdup_printf("from %s on %s: jump %s", address, tap->name, chain);
        g_strv_builder_add(lines, line);
    }
    if ((chain && !describe_chains(chain, lines, err)) || !describe_default(lines, err))
        return NULL;
    return g_strv_builder_end(lines);
}
