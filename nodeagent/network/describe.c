#include "nodeagent/network/describe.h"

static bool is_tcp_match(const struct nftnl_expr *compare)
{
    uint32_t size;
    const uint8_t *value = nftnl_expr_get(compare, NFTNL_EXPR_CMP_DATA, &size);

    return size == 1 && *value == IPPROTO_TCP &&
           nftnl_expr_get_u32(compare, NFTNL_EXPR_CMP_OP) == NFT_CMP_EQ;
}

static int describe_expr(struct nftnl_expr *expr, void *line)
{
    const char *name = nftnl_expr_get_str(expr, NFTNL_EXPR_NAME);
    char raw[256];

    /* Counters are shared by every sandbox with this policy, so they are not one tenant's to see.
     */
    if (g_str_equal(name, "counter"))
        return 0;
    if (g_str_equal(name, "meta") &&
        nftnl_expr_get_u32(expr, NFTNL_EXPR_META_KEY) == NFT_META_L4PROTO) {
        g_string_append(line, " protocol");
    } else if (g_str_equal(name, "cmp") && is_tcp_match(expr)) {
        g_string_append(line, " tcp");
    } else if (g_str_equal(name, "reject")) {
        bool reset = nftnl_expr_get_u32(expr, NFTNL_EXPR_REJECT_TYPE) == NFT_REJECT_TCP_RST;
        g_string_append(line, reset ? " reject with tcp reset" : " reject with icmp unreachable");
    } else {
        /* Not one of ours, which is all the more reason to show it. */
        nftnl_expr_snprintf(raw, sizeof raw, expr, NFTNL_OUTPUT_DEFAULT, 0);
        g_string_append_printf(line, " [%s %s]", name, g_strstrip(raw));
    }
    return 0;
}

int describe_rule(const struct nlmsghdr *reply, void *lines)
{
    g_autoptr(nft_rule) rule = nftnl_rule_alloc();
    g_autoptr(GString) line = g_string_new(NULL);

    if (nftnl_rule_nlmsg_parse(reply, rule) < 0)
        return MNL_CB_ERROR;
    g_string_printf(line, "%s:", nftnl_rule_get_str(rule, NFTNL_RULE_CHAIN));
    nftnl_expr_foreach(rule, describe_expr, line);
    g_strv_builder_add(lines, line->str);
    return MNL_CB_OK;
}

int describe_policy(const struct nlmsghdr *reply, void *lines)
{
    g_autoptr(nft_chain) chain = nftnl_chain_alloc();

    if (nftnl_chain_nlmsg_parse(reply, chain) < 0)
        return MNL_CB_ERROR;
    bool drops = nftnl_chain_get_u32(chain, NFTNL_CHAIN_POLICY) == NF_DROP;
    g_strv_builder_add(lines, drops ? "anything else: drop" : "anything else: accept");
    return MNL_CB_OK;
}
