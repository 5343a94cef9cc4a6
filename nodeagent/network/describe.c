#include "nodeagent/network/describe.h"

#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

/* A match is several expressions: a load, perhaps a mask, and a comparison. */
struct wording {
    GString *line;
    GPtrArray *chains;
    enum {
        LOADED_OTHER,
        LOADED_PROTOCOL,
        LOADED_TAP,
        LOADED_DESTINATION,
        LOADED_PORT,
        LOADED_FLAGS
    } loaded;
    int prefix;
};

/* Up to four bytes, in network byte order. */
static uint32_t number_of(const struct nftnl_expr *expr, uint16_t attribute)
{
    uint32_t size = 0;
    uint32_t number = 0;
    const uint8_t *bytes = nftnl_expr_get(expr, attribute, &size);

    for (uint32_t i = 0; i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

/* Each of these is false for an expression that is not one of ours. */

static bool word_meta(const struct nftnl_expr *expr, struct wording *words)
{
    uint32_t key = nftnl_expr_get_u32(expr, NFTNL_EXPR_META_KEY);

    words->loaded = key == NFT_META_L4PROTO   ? LOADED_PROTOCOL
                    : key == NFT_META_IIFNAME ? LOADED_TAP
                                              : LOADED_OTHER;
    return words->loaded != LOADED_OTHER;
}

static bool word_payload(const struct nftnl_expr *expr, struct wording *words)
{
    bool in_ip = nftnl_expr_get_u32(expr, NFTNL_EXPR_PAYLOAD_BASE) == NFT_PAYLOAD_NETWORK_HEADER;
    uint32_t offset = nftnl_expr_get_u32(expr, NFTNL_EXPR_PAYLOAD_OFFSET);

    words->prefix = 32;
    words->loaded = LOADED_OTHER;
    if (in_ip && offset == offsetof(struct iphdr, daddr))
        words->loaded = LOADED_DESTINATION;
    else if (!in_ip && offset == offsetof(struct tcphdr, th_dport))
        words->loaded = LOADED_PORT;
    else if (!in_ip && offset == offsetof(struct tcphdr, th_flags))
        words->loaded = LOADED_FLAGS;
    return words->loaded != LOADED_OTHER;
}

static bool word_bitwise(const struct nftnl_expr *expr, struct wording *words)
{
    words->prefix = __builtin_popcount(number_of(expr, NFTNL_EXPR_BITWISE_MASK));
    return words->loaded == LOADED_DESTINATION || words->loaded == LOADED_FLAGS;
}

static bool word_cmp(const struct nftnl_expr *expr, struct wording *words)
{
    uint32_t value = number_of(expr, NFTNL_EXPR_CMP_DATA);
    char address[INET_ADDRSTRLEN];

    if (nftnl_expr_get_u32(expr, NFTNL_EXPR_CMP_OP) != NFT_CMP_EQ)
        return false;
    inet_ntop(AF_INET, &(uint32_t){ htonl(value) }, address, sizeof address);
    if (words->loaded == LOADED_PROTOCOL && (value == IPPROTO_TCP || value == IPPROTO_UDP))
        g_string_append(words->line, value == IPPROTO_TCP ? " protocol tcp" : " protocol udp");
    else if (words->loaded == LOADED_DESTINATION)
        g_string_append_printf(words->line, " to %s/%d", address, words->prefix);
    else if (words->loaded == LOADED_PORT)
        g_string_append_printf(words->line, " port %u", value);
    else if (words->loaded == LOADED_FLAGS && value == TH_SYN)
        g_string_append(words->line, " new");
    else
        return false;
    return true;
}

static bool word_dynset(const struct nftnl_expr *expr, struct wording *words)
{
    const struct nftnl_expr *limit = nftnl_expr_get(expr, NFTNL_EXPR_DYNSET_EXPR, &(uint32_t){ 0 });

    if (!limit || !g_str_equal(nftnl_expr_get_str(limit, NFTNL_EXPR_NAME), "limit"))
        return false;
    bool over = nftnl_expr_get_u32(limit, NFTNL_EXPR_LIMIT_FLAGS) & NFT_LIMIT_F_INV;
    g_string_append_printf(words->line, " %s %" G_GUINT64_FORMAT " a second",
                           over ? "over" : "up to",
                           nftnl_expr_get_u64(limit, NFTNL_EXPR_LIMIT_RATE));
    return true;
}

static bool word_immediate(const struct nftnl_expr *expr, struct wording *words)
{
    const char *chain = nftnl_expr_get_str(expr, NFTNL_EXPR_IMM_CHAIN);

    if (chain) {
        g_string_append_printf(words->line, " goto %s", chain);
        if (!g_ptr_array_find_with_equal_func(words->chains, chain, g_str_equal, NULL))
            g_ptr_array_add(words->chains, g_strdup(chain));
    } else if (nftnl_expr_is_set(expr, NFTNL_EXPR_IMM_VERDICT)) {
        if (nftnl_expr_get_u32(expr, NFTNL_EXPR_IMM_VERDICT) != NF_ACCEPT)
            return false;
        g_string_append(words->line, " accept");
    }
    return true;
}

static bool word_reject(const struct nftnl_expr *expr, struct wording *words)
{
    bool reset = nftnl_expr_get_u32(expr, NFTNL_EXPR_REJECT_TYPE) == NFT_REJECT_TCP_RST;

    g_string_append(words->line,
                    reset ? " reject with tcp reset" : " reject with icmp unreachable");
    return true;
}

static const struct {
    const char *name;
    bool (*word)(const struct nftnl_expr *expr, struct wording *words);
    const char *text;
} expressions[] = {
    { "meta", word_meta },
    { "payload", word_payload },
    { "bitwise", word_bitwise },
    { "cmp", word_cmp },
    { "dynset", word_dynset },
    { "immediate", word_immediate },
    { "reject", word_reject },
    { "log", .text = " log" },
    { "tproxy", .text = " steer to the gateway and" },
    /* Counters are shared by every sandbox, so they are not one tenant's to see. */
    { "counter", .text = "" },
};

static int describe_expr(struct nftnl_expr *expr, void *arg)
{
    struct wording *words = arg;
    const char *name = nftnl_expr_get_str(expr, NFTNL_EXPR_NAME);
    char raw[256];

    for (size_t i = 0; i < G_N_ELEMENTS(expressions); i++) {
        if (!g_str_equal(name, expressions[i].name))
            continue;
        if (expressions[i].text)
            g_string_append(words->line, expressions[i].text);
        if (expressions[i].text || expressions[i].word(expr, words))
            return 0;
    }
    /* Not one of ours, which is all the more reason to show it. */
    nftnl_expr_snprintf(raw, sizeof raw, expr, NFTNL_OUTPUT_DEFAULT, 0);
    g_string_append_printf(words->line, " [%s %s]", name, g_strstrip(raw));
    return 0;
}

int describe_rule(const struct nlmsghdr *reply, void *description)
{
    struct description *self = description;
    g_autoptr(nft_rule) rule = nftnl_rule_alloc();
    g_autoptr(GString) line = g_string_new(NULL);

    if (nftnl_rule_nlmsg_parse(reply, rule) < 0)
        return MNL_CB_ERROR;
    g_string_printf(line, "%s:", nftnl_rule_get_str(rule, NFTNL_RULE_CHAIN));
    nftnl_expr_foreach(rule, describe_expr, &(struct wording){ line, self->chains });
    g_strv_builder_add(self->lines, line->str);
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
