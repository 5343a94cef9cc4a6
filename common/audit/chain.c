#include "common/audit/chain.h"

#include "common/base/hex.h"

#define WRITER_MAX 100

char *writer_name(const char *identity_name)
{
    return g_strdup_printf("%s%.*s",
                           g_str_has_suffix(identity_name, NODE_IDENTITY_SUFFIX) ? "node-" : "",
                           (int)strcspn(identity_name, "."), identity_name);
}

char *writer_of_peer(const char *node)
{
    return node ? g_strconcat("node-", node, NULL) : writer_name(API_IDENTITY);
}

bool is_chain_id(const char *text)
{
    return is_hex(text, 2 * CHAIN_ID_BYTES);
}

char *chain_writer(const char *name)
{
    size_t size = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-");

    return size && size <= WRITER_MAX && name[size] == '.' && is_chain_id(name + size + 1)
               ? g_strndup(name, size)
               : NULL;
}

struct chain chain_derive(const struct secret_key *root, const char *cluster_id, const char *name)
{
    g_autofree char *purpose = g_strconcat(cluster_id, "/", name, NULL);

    return (struct chain){ cluster_id, name, key_derive(root, purpose) };
}

void digest_advance(uint8_t digest[static DIGEST_SIZE], const uint8_t mac[static DIGEST_SIZE])
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);

    g_checksum_update(sum, digest, DIGEST_SIZE);
    g_checksum_update(sum, mac, DIGEST_SIZE);
    g_checksum_get_digest(sum, digest, &(size_t){ DIGEST_SIZE });
}

struct head head_of_anchor(const PbAuditAnchor *anchor)
{
    struct head head = { 0 };

    if (anchor && anchor->digest.len == DIGEST_SIZE) {
        head = (struct head){ anchor->sequence, anchor->hour };
        memcpy(head.digest, anchor->digest.data, DIGEST_SIZE);
    }
    return head;
}
