#include "nodeagent/network/ruleset.h"

#include "nodeagent/host/slots.h"
#include "nodeagent/network/layout.h"
#include "nodeagent/network/rules.h"

#define BEFORE_CONNTRACK (-300)

/* How nft(8) is to print keys and values: its numbers for types. */
#define TYPE_IFNAME 41
#define TYPE_GUEST (TYPE_IFNAME << 6 | 7)
#define TYPE_MARK 19

#define NONE "network_none"
#define NAMES "network_names"
#define TCP "network_tcp"
#define FULL "network_full"
#define LOOKUPS "to_resolver"
#define CONNECTIONS "to_gateway"
#define DATAGRAMS "to_gateway_udp"

static const char *const chains[] = {
    [ACCESS_NONE] = NONE,
    [ACCESS_NAMES] = NAMES,
    [ACCESS_TCP] = TCP,
    [ACCESS_FULL] = FULL,
    LOOKUPS,
    CONNECTIONS,
    DATAGRAMS,
};

/* For each guest, so that none can fill a queue that they all share. */
static const struct rate {
    const char *set;
    uint32_t per_second;
    uint32_t burst;
} rates[] = {
    { "logged_rate", 50, 200 },
    { "lookup_rate", 1000, 1000 },
    { "connection_rate", 5000, 2000 },
    { "datagram_rate", 20000, 2000 },
};

enum {
    LOGGED_RATE,
    LOOKUP_RATE,
    CONNECTION_RATE,
    DATAGRAM_RATE
};

/* What is set must match, and then the packet goes to a chain or to a port of the gateway's. */
static const struct route {
    const char *chain;
    uint8_t protocol;
    uint32_t address;
    unsigned prefix;
    uint16_t port;
    bool syn;
    const struct rate *over;
    const char *to_chain;
    uint16_t to_port;
} routes[] = {
    { NAMES, IPPROTO_TCP, STAND_INS_FIRST, STAND_INS_PREFIX, .to_chain = CONNECTIONS },
    { NAMES, 0, RESOLVER_ADDRESS, 32, DNS_PORT, .to_chain = LOOKUPS },
    { NAMES, 0, TAPS_FIRST, TAPS_PREFIX, .to_chain = NONE },
    { NAMES, IPPROTO_TCP, .port = HTTPS_PORT, .to_chain = CONNECTIONS },
    { NAMES, IPPROTO_TCP, .port = HTTP_PORT, .to_chain = CONNECTIONS },
    { NAMES, .to_chain = NONE },

    { TCP, 0, RESOLVER_ADDRESS, 32, DNS_PORT, .to_chain = LOOKUPS },
    { TCP, 0, TAPS_FIRST, TAPS_PREFIX, .to_chain = NONE },
    { TCP, IPPROTO_TCP, .to_chain = CONNECTIONS },
    { TCP, .to_chain = NONE },

    { FULL, 0, RESOLVER_ADDRESS, 32, DNS_PORT, .to_chain = LOOKUPS },
    { FULL, 0, TAPS_FIRST, TAPS_PREFIX, .to_chain = NONE },
    { FULL, IPPROTO_TCP, .to_chain = CONNECTIONS },
    { FULL, IPPROTO_UDP, .to_chain = DATAGRAMS },
    { FULL, .to_chain = NONE },

    { LOOKUPS, IPPROTO_TCP, .to_chain = CONNECTIONS },
    { LOOKUPS, .over = &rates[LOOKUP_RATE], .to_chain = NONE },
    { LOOKUPS, IPPROTO_UDP, .to_port = DNS_PORT },
    { LOOKUPS, .to_chain = NONE },

    { CONNECTIONS, IPPROTO_TCP, .syn = true, .over = &rates[CONNECTION_RATE], .to_chain = NONE },
    { CONNECTIONS, IPPROTO_TCP, .to_port = GATEWAY_PORT },
    { CONNECTIONS, .to_chain = NONE },

    { DATAGRAMS, .over = &rates[DATAGRAM_RATE], .to_chain = NONE },
    { DATAGRAMS, IPPROTO_UDP, .to_port = GATEWAY_PORT },
    { DATAGRAMS, .to_chain = NONE },
};

const char *chain_of(enum access access)
{
    return chains[access];
}

nft_chain *chain_new(const char *name)
{
    nft_chain *chain = nftnl_chain_alloc();

    nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, name);
    return chain;
}

nft_rule *rule_new(const char *chain)
{
    nft_rule *rule = nftnl_rule_alloc();

    nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
    nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, chain);
    return rule;
}

nft_set *set_new(const char *name)
{
    nft_set *set = nftnl_set_alloc();

    nftnl_set_set_str(set, NFTNL_SET_TABLE, TABLE);
    nftnl_set_set_str(set, NFTNL_SET_NAME, name);
    return set;
}

static void replace_table(struct nft_batch *batch)
{
    g_autoptr(nft_table) table = nftnl_table_alloc();

    /* Adding first makes the deletion succeed whether or not there was a table. */
    nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
    nftnl_table_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWTABLE, NLM_F_CREATE), table);
    nftnl_table_nlmsg_build_payload(nft_change(batch, NFT_MSG_DELTABLE, 0), table);
    nftnl_table_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWTABLE, NLM_F_CREATE), table);
}

static void add_chains(struct nft_batch *batch)
{
    g_autoptr(nft_chain) entry = chain_new(ENTRY_CHAIN);

    nftnl_chain_set_str(entry, NFTNL_CHAIN_TYPE, "filter");
    nftnl_chain_set_u32(entry, NFTNL_CHAIN_HOOKNUM, NF_INET_PRE_ROUTING);
    nftnl_chain_set_s32(entry, NFTNL_CHAIN_PRIO, BEFORE_CONNTRACK);
    nftnl_chain_set_u32(entry, NFTNL_CHAIN_POLICY, NF_DROP);
    nftnl_chain_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE), entry);
    for (size_t i = 0; i < G_N_ELEMENTS(chains); i++) {
        g_autoptr(nft_chain) chain = chain_new(chains[i]);

        nftnl_chain_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWCHAIN, NLM_F_CREATE), chain);
    }
}

/* A map from guests, or with a value_type of 0, a set of taps that the rules fill. */
static void add_set(struct nft_batch *batch, const char *name, uint32_t value_type)
{
    g_autoptr(nft_set) set = set_new(name);

    nftnl_set_set_u32(set, NFTNL_SET_ID, g_str_hash(name));
    nftnl_set_set_u32(set, NFTNL_SET_FLAGS, value_type ? NFT_SET_MAP : NFT_SET_EVAL);
    nftnl_set_set_u32(set, NFTNL_SET_KEY_TYPE, value_type ? TYPE_GUEST : TYPE_IFNAME);
    nftnl_set_set_u32(set, NFTNL_SET_KEY_LEN, value_type ? sizeof(struct guest_key) : IFNAMSIZ);
    if (value_type)
        nftnl_set_set_u32(set, NFTNL_SET_DATA_TYPE, value_type);
    else
        nftnl_set_set_u32(set, NFTNL_SET_DESC_SIZE, SLOT_COUNT);
    if (value_type == TYPE_MARK)
        nftnl_set_set_u32(set, NFTNL_SET_DATA_LEN, sizeof(uint32_t));
    nftnl_set_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWSET, NLM_F_CREATE), set);
}

/* Takes the rule. */
static void append(struct nft_batch *batch, nft_rule *rule)
{
    nftnl_rule_nlmsg_build_payload(nft_change(batch, NFT_MSG_NEWRULE, NLM_F_CREATE | NLM_F_APPEND),
                                   rule);
    nftnl_rule_free(rule);
}

static void add_entry_rules(struct nft_batch *batch)
{
    nft_rule *rule = rule_new(ENTRY_CHAIN);

    set_mark(rule, ACCESS_MAP);
    append(batch, rule);
    for (enum access access = ACCESS_NAMES; access <= ACCESS_FULL; access++) {
        rule = rule_new(ENTRY_CHAIN);
        match_mark(rule, access);
        add_goto(rule, chains[access]);
        append(batch, rule);
    }
    rule = rule_new(ENTRY_CHAIN);
    follow_verdict(rule, GUESTS_MAP);
    append(batch, rule);
    rule = rule_new(ENTRY_CHAIN);
    add_counter(rule);
    append(batch, rule);
}

static void add_refusals(struct nft_batch *batch)
{
    const struct rate *logged = &rates[LOGGED_RATE];
    nft_rule *rule = rule_new(NONE);

    match_rate(rule, logged->set, logged->per_second, logged->burst, false);
    add_log(rule, REFUSALS_GROUP);
    append(batch, rule);
    rule = rule_new(NONE);
    match_protocol(rule, IPPROTO_TCP);
    add_counter(rule);
    add_reject(rule, NFT_REJECT_TCP_RST);
    append(batch, rule);
    rule = rule_new(NONE);
    add_counter(rule);
    add_reject(rule, NFT_REJECT_ICMPX_UNREACH);
    append(batch, rule);
}

static void add_route(struct nft_batch *batch, const struct route *route)
{
    nft_rule *rule = rule_new(route->chain);

    if (route->protocol)
        match_protocol(rule, route->protocol);
    if (route->prefix)
        match_destination(rule, route->address, route->prefix);
    if (route->port)
        match_port(rule, route->port);
    if (route->syn)
        match_syn(rule);
    if (route->over)
        match_rate(rule, route->over->set, route->over->per_second, route->over->burst, true);
    if (route->to_chain)
        add_goto(rule, route->to_chain);
    else
        add_steering(rule, route->to_port);
    append(batch, rule);
}

void ruleset_build(struct nft_batch *batch)
{
    replace_table(batch);
    add_chains(batch);
    add_set(batch, GUESTS_MAP, NFT_DATA_VERDICT);
    add_set(batch, ACCESS_MAP, TYPE_MARK);
    for (size_t i = 0; i < G_N_ELEMENTS(rates); i++)
        add_set(batch, rates[i].set, 0);
    add_entry_rules(batch);
    add_refusals(batch);
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        add_route(batch, &routes[i]);
}
