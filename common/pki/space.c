#include "common/pki/space.h"

#include "common/base/hex.h"

stored_name space_name(const struct space *self, const char *kind, const char *text)
{
    g_autoptr(GHmac) hash = g_hmac_new(G_CHECKSUM_SHA256, self->naming.bytes, sizeof self->naming);
    uint8_t sum[2 * STORED_NAME_SIZE];
    stored_name name;

    g_hmac_update(hash, (const uint8_t *)kind, (gssize)strlen(kind) + 1);
    g_hmac_update(hash, (const uint8_t *)text, -1);
    g_hmac_get_digest(hash, sum, &(size_t){ sizeof sum });
    memcpy(name.bytes, sum, sizeof name);
    return name;
}

stored_name space_root(const struct space *self, const char *digest)
{
    return space_name(self, "root", digest);
}

static name_text folder_of(const struct secret_key *key, const char *purpose)
{
    struct secret_key derived = key_derive(key, purpose);
    stored_name name;

    memcpy(name.bytes, derived.bytes, sizeof name);
    return name_spell(&name);
}

bool space_open(struct space *self, const PbSavedKeys *keys, bool shared, GError **err)
{
    struct secret_key cluster, own;

    if (!keys || keys->cluster.len != sizeof cluster || keys->tenant.len != sizeof own)
        return fail(err, CODE_FAILED_PRECONDITION, "the node was given no key to the store");
    memcpy(&cluster, keys->cluster.data, sizeof cluster);
    memcpy(&own, shared ? keys->cluster.data : keys->tenant.data, sizeof own);
    *self = (struct space){ folder_of(&cluster, "cluster"), folder_of(&own, "space"),
                            key_derive(&own, "naming"), key_derive(&own, "sealing") };
    return true;
}

name_text name_spell(const stored_name *name)
{
    name_text hex;

    hex_write(hex.text, name->bytes, sizeof name->bytes);
    return hex;
}

bool name_parse(const char *text, stored_name *name)
{
    if (!is_hex(text, 2 * sizeof name->bytes))
        return false;
    for (size_t i = 0; i < sizeof name->bytes; i++)
        name->bytes[i] =
            g_ascii_xdigit_value(text[2 * i]) << 4 | g_ascii_xdigit_value(text[2 * i + 1]);
    return true;
}

uint64_t name_start(const stored_name *name)
{
    uint64_t start;

    memcpy(&start, name->bytes, sizeof start);
    return GUINT64_FROM_BE(start);
}
