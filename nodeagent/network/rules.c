#include "nodeagent/network/rules.h"

#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

/* Enough for the question of a DNS query. */
#define LOGGED_BYTES 512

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

static void load_payload(nft_rule *rule, enum nft_payload_bases base, size_t offset, size_t size,
                         enum nft_registers into)
{
    struct nftnl_expr *payload = add_expr(rule, "payload");

    nftnl_expr_set_u32(payload, NFTNL_EXPR_PAYLOAD_BASE, base);
    nftnl_expr_set_u32(payload, NFTNL_EXPR_PAYLOAD_OFFSET, offset);
    nftnl_expr_set_u32(payload, NFTNL_EXPR_PAYLOAD_LEN, size);
    nftnl_expr_set_u32(payload, NFTNL_EXPR_PAYLOAD_DREG, into);
}

static void keep_bits(nft_rule *rule, const void *mask, size_t size)
{
    struct nftnl_expr *bitwise = add_expr(rule, "bitwise");

    nftnl_expr_set_u32(bitwise, NFTNL_EXPR_BITWISE_SREG, NFT_REG_1);
    nftnl_expr_set_u32(bitwise, NFTNL_EXPR_BITWISE_DREG, NFT_REG_1);
    nftnl_expr_set_u32(bitwise, NFTNL_EXPR_BITWISE_LEN, size);
    nftnl_expr_set(bitwise, NFTNL_EXPR_BITWISE_MASK, mask, size);
    nftnl_expr_set(bitwise, NFTNL_EXPR_BITWISE_XOR, &(uint32_t){ 0 }, size);
}

static void compare(nft_rule *rule, const void *value, size_t size)
{
    struct nftnl_expr *cmp = add_expr(rule, "cmp");

    nftnl_expr_set_u32(cmp, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(cmp, NFTNL_EXPR_CMP_OP, NFT_CMP_EQ);
    nftnl_expr_set(cmp, NFTNL_EXPR_CMP_DATA, value, size);
}

void match_ipv4(nft_rule *rule)
{
    load_meta(rule, NFT_META_NFPROTO);
    compare(rule, &(uint8_t){ NFPROTO_IPV4 }, 1);
}

void match_protocol(nft_rule *rule, uint8_t protocol)
{
    load_meta(rule, NFT_META_L4PROTO);
    compare(rule, &protocol, sizeof protocol);
}

void match_mark(nft_rule *rule, uint32_t mark)
{
    load_meta(rule, NFT_META_MARK);
    compare(rule, &mark, sizeof mark);
}

void match_destination(nft_rule *rule, uint32_t address, unsigned prefix)
{
    load_payload(rule, NFT_PAYLOAD_NETWORK_HEADER, offsetof(struct iphdr, daddr), sizeof address,
                 NFT_REG_1);
    keep_bits(rule, &(uint32_t){ htonl(UINT32_MAX << (32 - prefix)) }, sizeof address);
    compare(rule, &(uint32_t){ htonl(address) }, sizeof address);
}

/* UDP keeps its ports where TCP does. */
void match_port(nft_rule *rule, uint16_t port)
{
    load_payload(rule, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct tcphdr, th_dport), sizeof port,
                 NFT_REG_1);
    compare(rule, &(uint16_t){ htons(port) }, sizeof port);
}

void match_syn(nft_rule *rule)
{
    static const uint8_t syn = TH_SYN;

    load_payload(rule, NFT_PAYLOAD_TRANSPORT_HEADER, offsetof(struct tcphdr, th_flags), sizeof syn,
                 NFT_REG_1);
    keep_bits(rule, &syn, sizeof syn);
    compare(rule, &syn, sizeof syn);
}

void match_rate(nft_rule *rule, const char *set, uint32_t per_second, uint32_t burst, bool over)
{
    struct nftnl_expr *limit = nftnl_expr_alloc("limit");

    nftnl_expr_set_u64(limit, NFTNL_EXPR_LIMIT_RATE, per_second);
    nftnl_expr_set_u64(limit, NFTNL_EXPR_LIMIT_UNIT, 1);
    nftnl_expr_set_u32(limit, NFTNL_EXPR_LIMIT_BURST, burst);
    nftnl_expr_set_u32(limit, NFTNL_EXPR_LIMIT_TYPE, NFT_LIMIT_PKTS);
    nftnl_expr_set_u32(limit, NFTNL_EXPR_LIMIT_FLAGS, over ? NFT_LIMIT_F_INV : 0);

    load_meta(rule, NFT_META_IIFNAME);
    struct nftnl_expr *each = add_expr(rule, "dynset");
    nftnl_expr_set_str(each, NFTNL_EXPR_DYNSET_SET_NAME, set);
    nftnl_expr_set_u32(each, NFTNL_EXPR_DYNSET_OP, NFT_DYNSET_OP_ADD);
    nftnl_expr_set_u32(each, NFTNL_EXPR_DYNSET_SREG_KEY, NFT_REG_1);
    /* It takes the expression itself, not a copy. */
    nftnl_expr_set(each, NFTNL_EXPR_DYNSET_EXPR, limit, 0);
}

static void look_up_guest(nft_rule *rule, const char *map, enum nft_registers into)
{
    match_ipv4(rule);
    load_meta(rule, NFT_META_IIFNAME);
    load_payload(rule, NFT_PAYLOAD_NETWORK_HEADER, offsetof(struct iphdr, saddr), sizeof(uint32_t),
                 NFT_REG_2);
    struct nftnl_expr *lookup = add_expr(rule, "lookup");
    nftnl_expr_set_str(lookup, NFTNL_EXPR_LOOKUP_SET, map);
    nftnl_expr_set_u32(lookup, NFTNL_EXPR_LOOKUP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(lookup, NFTNL_EXPR_LOOKUP_DREG, into);
}

void follow_verdict(nft_rule *rule, const char *map)
{
    look_up_guest(rule, map, NFT_REG_VERDICT);
}

void set_mark(nft_rule *rule, const char *map)
{
    look_up_guest(rule, map, NFT_REG_1);
    struct nftnl_expr *meta = add_expr(rule, "meta");
    nftnl_expr_set_u32(meta, NFTNL_EXPR_META_KEY, NFT_META_MARK);
    nftnl_expr_set_u32(meta, NFTNL_EXPR_META_SREG, NFT_REG_1);
}

void add_counter(nft_rule *rule)
{
    add_expr(rule, "counter");
}

void add_log(nft_rule *rule, uint16_t group)
{
    struct nftnl_expr *log = add_expr(rule, "log");

    nftnl_expr_set_u16(log, NFTNL_EXPR_LOG_GROUP, group);
    nftnl_expr_set_u32(log, NFTNL_EXPR_LOG_SNAPLEN, LOGGED_BYTES);
    /* Or the kernel would gather them for a second. */
    nftnl_expr_set_u16(log, NFTNL_EXPR_LOG_QTHRESHOLD, 1);
}

void add_reject(nft_rule *rule, enum nft_reject_types type)
{
    struct nftnl_expr *reject = add_expr(rule, "reject");

    nftnl_expr_set_u32(reject, NFTNL_EXPR_REJECT_TYPE, type);
    nftnl_expr_set_u8(reject, NFTNL_EXPR_REJECT_CODE,
                      type == NFT_REJECT_TCP_RST ? 0 : NFT_REJECT_ICMPX_ADMIN_PROHIBITED);
}

static struct nftnl_expr *add_verdict(nft_rule *rule, int verdict)
{
    struct nftnl_expr *immediate = add_expr(rule, "immediate");

    nftnl_expr_set_u32(immediate, NFTNL_EXPR_IMM_DREG, NFT_REG_VERDICT);
    nftnl_expr_set_u32(immediate, NFTNL_EXPR_IMM_VERDICT, verdict);
    return immediate;
}

void add_goto(nft_rule *rule, const char *chain)
{
    nftnl_expr_set_str(add_verdict(rule, NFT_GOTO), NFTNL_EXPR_IMM_CHAIN, chain);
}

void add_steering(nft_rule *rule, uint16_t port)
{
    struct nftnl_expr *immediate = add_expr(rule, "immediate");

    nftnl_expr_set_u32(immediate, NFTNL_EXPR_IMM_DREG, NFT_REG_1);
    nftnl_expr_set_u16(immediate, NFTNL_EXPR_IMM_DATA, htons(port));
    struct nftnl_expr *tproxy = add_expr(rule, "tproxy");
    nftnl_expr_set_u32(tproxy, NFTNL_EXPR_TPROXY_FAMILY, NFPROTO_IPV4);
    nftnl_expr_set_u32(tproxy, NFTNL_EXPR_TPROXY_REG_PORT, NFT_REG_1);
    add_verdict(rule, NF_ACCEPT);
}
