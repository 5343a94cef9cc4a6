#include "common/pki/token.h"

#include "common/base/hex.h"
#include "common/base/random.h"

#define E2B_PREFIX "e2b_"
#define TOKEN_MAX ((size_t)128 << 10)

char *secret_new(void)
{
    return random_id(API_KEY_PREFIX, API_KEY_BYTES);
}

char *secret_hash(const char *secret)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, secret, -1);
}

static char *swap_prefix(const char *text, const char *from, const char *to)
{
    return g_str_has_prefix(text, from) ? g_strconcat(to, text + strlen(from), NULL)
                                        : g_strdup(text);
}

char *secret_for_e2b(const char *secret)
{
    return swap_prefix(secret, API_KEY_PREFIX, E2B_PREFIX);
}

char *secret_from_e2b(const char *key)
{
    return swap_prefix(key, E2B_PREFIX, API_KEY_PREFIX);
}

char *token_format(const PbJoinToken *token)
{
    g_autoptr(GBytes) packed = pb_pack(token);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));

    return g_strconcat(NODE_TOKEN_PREFIX, text, NULL);
}

PbJoinToken *token_parse(const char *text, GError **err)
{
    g_autofree char *word = g_strstrip(g_strndup(text, TOKEN_MAX));
    size_t size;
    void *data = g_base64_decode(
        g_str_has_prefix(word, NODE_TOKEN_PREFIX) ? word + strlen(NODE_TOKEN_PREFIX) : "", &size);
    g_autoptr(GBytes) packed = g_bytes_new_take(data, size);
    g_autoptr(PbJoinToken) token = pb_unpack(PB_TYPE(JoinToken), packed, NULL);

    /* The authority comes last, so a token that was cut short lacks it. */
    if (token && is_sha256(token->authority))
        return g_steal_pointer(&token);
    fail(err, CODE_INVALID_ARGUMENT,
         "that is not a whole node token; copy all that `paddock node token` prints");
    return NULL;
}
