#include "nodeagent/network/firewall.h"

#include <arpa/inet.h>
#include <netinet/ip.h>

#include "nodeagent/network/describe.h"

#define TABLE "paddock"
#define GUESTS_MAP "guests"
#define ENTRY_CHAIN "from_guests"
#define NONE_CHAIN "network_none"
#define BEFORE_CONNTRACK (-300)

/* How nft(8) is to print the map's key: its numbers for "ifname . ipv4_addr". */
#define KEY_TYPE (41 << 6 | 7)

struct key {
    char tap[IFNAMSIZ];
    uint32_t source;
};

static struct nftnl_expr *add_expr(nft_rule *rule, const char *name)
{
    struct nftnl_expr *expr = nftnl_expr_alloc(name);

    nftnl_rule_add_expr(rule, expr);
    return expr;
}

static void load_meta(nft_rule *rule, enum nft_meta_keys key)
{
    struct nftnl_expr *meta = add_expr(rule, "meta");

    nftnl_expr_set_u32(meta, NFTNL_EXPR_META_KEY, key);
    nftnl_expr_set_u32(meta, NFTNL_EXPR_META_DREG, NFT_REG_1);
}

static void match_meta(nft_rule *rule, enum nft_meta_keys key, uint8_t value)
{
    load_meta(rule, key);
    struct nftnl_expr *compare = add_expr(rule, "cmp");
    nftnl_expr_set_u32(compare, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(compare, NFTNL_EXPR_CMP_OP, NFT_CMP_EQ);
    nftnl_expr_set_u8(compare, NFTNL_EXPR_CMP_DATA, value);
}

static void reject_with(nft_rule *rule, enum nft_reject_types type)
{
    struct nftnl_expr *reject = add_expr(rule, "reject");

    nftnl_expr_set_u32(reject, NFTNL_EXPR_REJECT_TYPE, type);
    nftnl_expr_set_u8(reject, NFTNL_EXPR_REJECT_CODE,
                      type == NFT_REJECT_TCP_RST ? 0 : NFT_REJECT_ICMPX_ADMIN_PROHIBITED);
}

static void find_policy(nft_rule *rule)
{
    match_meta(rule, NFT_META_NFPROTO, NFPROTO_IPV4);
    load_meta(rule, NFT_META_IIFNAME);
    struct nftnl_expr *source = add_expr(rule, "payload");
    nftnl_expr_set_u32(source, NFTNL_EXPR_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER);
    nftnl_expr_set_u32(source, NFTNL_EXPR_PAYLOAD_OFFSET, offsetof(struct iphdr, saddr));
    nftnl_expr_set_u32(source, NFTNL_EXPR_PAYLOAD_LEN, sizeof(uint32_t));
    nftnl_expr_set_u32(source, NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_2);
    struct nftnl_expr *lookup = add_expr(rule, "lookup");
    nftnl_expr_set_str(lookup, NFTNL_EXPR_LOOKUP_SET, GUESTS_MAP);
    nftnl_expr_set_u32(lookup, NFTNL_EXPR_LOOKUP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(lookup, NFTNL_EXPR_LOOKUP_DREG, NFT_REG_VERDICT);
}

static void count(nft_rule *rule)
{
    add_expr(rule, "counter");
}

static void refuse_tcp(nft_rule *rule)
{
    match_meta(rule, NFT_META_L4PROTO, IPPROTO_TCP);
    count(rule);
    reject_with(rule, NFT_REJECT_TCP_RST);
}

static void refuse_all(nft_rule *rule)
{
    count(rule);
    reject_with(rule, NFT_REJECT_ICMPX_UNREACH);
}

static const struct {
    const char *chain;
    void (*fill)(nft_rule *rule);
} rules[] = {
    { ENTRY_CHAIN, find_policy },
    { ENTRY_CHAIN, count },
    { NONE_CHAIN, refuse_tcp },
    { NONE_CHAIN, refuse_all },
};

static nft_chain *chain_new(const char *name)
{
    nft_chain *chain = nftnl_chain_alloc();

    nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, name);
    return chain;
}

static nft_rule *rule_new(const char *chain)
{
    nft_rule *rule = nftnl_rule_alloc();

    nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
    nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, chain);
    return rule;
}

static nft_set *map_new(void)
{
    nft_set *map = nftnl_set_alloc();

    nftnl_set_set_str(map, NFTNL_SET_TABLE, TABLE);
    nftnl_set_set_str(map, NFTNL_SET_NAME, GUESTS_MAP);
    return map;
}

bool firewall_install(GError **err)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_table) table = nftnl_table_alloc();
    g_autoptr(nft_chain) entry = chain_new(ENTRY_CHAIN);
    g_autoptr(nft_chain) none = chain_new(NONE_CHAIN);
    g_autoptr(nft_set) map = map_new();

    /* Adding first makes the deletion succeed whether or not there was a table. */
    nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
    nftnl_table_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWTABLE, NLM_F_CREATE), table);
    nftnl_table_nlmsg_build_payload(nft_change(&batch, NFT_MSG_DELTABLE, 0), table);
    nftnl_table_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWTABLE, NLM_F_CREATE), table);

    nftnl_chain_set_str(entry, NFTNL_CHAIN_TYPE, "filter");
    nftnl_chain_set_u32(entry, NFTNL_CHAIN_HOOKNUM, NF_INET_PRE_ROUTING);
    nftnl_chain_set_s32(entry, NFTNL_CHAIN_PRIO, BEFORE_CONNTRACK);
    nftnl_chain_set_u32(entry, NFTNL_CHAIN_POLICY, NF_DROP);
    nftnl_chain_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE), entry);
    nftnl_chain_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE), none);

    nftnl_set_set_u32(map, NFTNL_SET_ID, 1);
    nftnl_set_set_u32(map, NFTNL_SET_FLAGS, NFT_SET_MAP);
    nftnl_set_set_u32(map, NFTNL_SET_KEY_TYPE, KEY_TYPE);
    nftnl_set_set_u32(map, NFTNL_SET_KEY_LEN, sizeof(struct key));
    nftnl_set_set_u32(map, NFTNL_SET_DATA_TYPE, NFT_DATA_VERDICT);
    nftnl_set_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWSET, NLM_F_CREATE), map);

    for (size_t i = 0; i < G_N_ELEMENTS(rules); i++) {
        g_autoptr(nft_rule) rule = rule_new(rules[i].chain);

        rules[i].fill(rule);
        nftnl_rule_nlmsg_build_payload(
            nft_change(&batch, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND), rule);
    }
    return netfilter_open(err) && nft_commit(&batch, err);
}

/* The map, holding only this guest's entry. policy is NULL to name the entry alone. */
static nft_set *map_entry(const struct tap *tap, const char *policy)
{
    nft_set *map = map_new();
    struct nftnl_set_elem *entry = nftnl_set_elem_alloc();
    struct key key = { .source = htonl(tap->guest_address) };

    g_strlcpy(key.tap, tap->name, sizeof key.tap);
    nftnl_set_elem_set(entry, NFTNL_SET_ELEM_KEY, &key, sizeof key);
    if (policy) {
        nftnl_set_elem_set_u32(entry, NFTNL_SET_ELEM_VERDICT, NFT_JUMP);
        nftnl_set_elem_set_str(entry, NFTNL_SET_ELEM_CHAIN, policy);
    }
    nftnl_set_elem_add(map, entry);
    return map;
}

bool firewall_add(const struct tap *tap, GError **err)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_set) map = map_entry(tap, NONE_CHAIN);

    nftnl_set_elems_nlmsg_build_payload(nft_change(&batch, NFT_MSG_NEWSETELEM, NLM_F_CREATE), map);
    return nft_commit(&batch, err);
}

void firewall_remove(const struct tap *tap)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_set) map = map_entry(tap, NULL);

    nftnl_set_elems_nlmsg_build_payload(nft_change(&batch, NFT_MSG_DELSETELEM, 0), map);
    nft_commit(&batch, NULL);
}

static int read_policy_name(const struct nlmsghdr *reply, void *arg)
{
    g_autoptr(nft_set) map = nftnl_set_alloc();

    if (nftnl_set_elems_nlmsg_parse(reply, map) < 0)
        return MNL_CB_ERROR;
    struct nftnl_set_elems_iter *entries = nftnl_set_elems_iter_create(map);
    struct nftnl_set_elem *entry = nftnl_set_elems_iter_next(entries);
    *(char **)arg = entry ? g_strdup(nftnl_set_elem_get_str(entry, NFTNL_SET_ELEM_CHAIN)) : NULL;
    nftnl_set_elems_iter_destroy(entries);
    return MNL_CB_OK;
}

static bool describe_chain(const char *name, GStrvBuilder *lines, GError **err)
{
    struct nft_batch batch = { 0 };
    g_autoptr(nft_rule) filter = rule_new(name);

    nftnl_rule_nlmsg_build_payload(nft_query(&batch, NFT_MSG_GETRULE, NLM_F_DUMP), filter);
    return nft_fetch(&batch, describe_rule, lines, err);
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
    struct nft_batch batch = { 0 };
    g_autoptr(nft_set) map = map_entry(tap, NULL);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autofree char *policy = NULL;
    char address[INET_ADDRSTRLEN];

    nftnl_set_elems_nlmsg_build_payload(nft_query(&batch, NFT_MSG_GETSETELEM, 0), map);
    /* A guest with no entry gets only the default. */
    nft_fetch(&batch, read_policy_name, &policy, NULL);
    if (policy) {
        inet_ntop(AF_INET, &(uint32_t){ htonl(tap->guest_address) }, address, sizeof address);
        g_autofree char *line =
            g_strdup_printf("from %s on %s: jump %s", address, tap->name, policy);
        g_strv_builder_add(lines, line);
    }
    if ((policy && !describe_chain(policy, lines, err)) || !describe_default(lines, err))
        return NULL;
    return g_strv_builder_end(lines);
}
