#include "api/compat/e2b/base/token.h"

#include <string.h>

#include "api/server/scheduler.h"
#include "common/pki/seal.h"

#define TOKEN_MAX 256

static struct {
    bool known;
    struct secret_key sealing, nonces;
} keys;

bool e2b_tokens_prepare(GError **err)
{
    struct secret_key shared;

    if (keys.known)
        return true;
    g_autoptr(PbTokenKey) reply =
        scheduler_call_pb(METHOD_GET_TOKEN_KEY, NULL, &(PbNothing)PB_INIT(Nothing), err);

    if (!reply)
        return false;
    if (reply->key.len != sizeof shared.bytes)
        return fail(err, CODE_INTERNAL, "the scheduler gave no key for tokens");
    memcpy(shared.bytes, reply->key.data, sizeof shared.bytes);
    keys.sealing = key_derive(&shared, "e2b sealing");
    keys.nonces = key_derive(&shared, "e2b nonces");
    keys.known = true;
    return true;
}

char *e2b_token(const char *use, const char *sandbox, const char *key_hash)
{
    /* The nonce is a MAC of all that is sealed, so it repeats only where the whole token does. */
    g_autoptr(GHmac) mac =
        g_hmac_new(G_CHECKSUM_SHA256, keys.nonces.bytes, sizeof keys.nonces.bytes);
    g_autofree char *all = g_strjoin(" ", use, sandbox, key_hash, NULL);
    uint8_t nonce[sizeof keys.nonces.bytes];

    g_hmac_update(mac, (const guchar *)all, -1);
    g_hmac_get_digest(mac, nonce, &(gsize){ sizeof nonce });
    g_autoptr(GBytes) sealed =
        seal(&keys.sealing, &(struct seal_label){ "", use, sandbox }, key_hash, nonce);

    return g_base64_encode(g_bytes_get_data(sealed, NULL), g_bytes_get_size(sealed));
}

char *e2b_token_open(const char *use, const char *sandbox, const char *token)
{
    size_t size;

    if (!token || strlen(token) > TOKEN_MAX)
        return NULL;
    g_autofree uint8_t *sealed = g_base64_decode(token, &size);

    return unseal(&keys.sealing, &(struct seal_label){ "", use, sandbox }, sealed, size, NULL);
}
