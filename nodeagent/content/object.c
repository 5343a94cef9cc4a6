#include "nodeagent/content/object.h"

#include <openssl/sha.h>
#include <zstd.h>

#include "common/base/random.h"
#include "common/store/store.h"

#define ENTRY_VERSION 1
#define ENTRY_MAX ((size_t)64 << 20)
#define SEAL_OVERHEAD 64
/* A sandbox may be waiting, and higher levels save little of memory or of a disk. */
#define ZSTD_LEVEL 1

_Atomic uint64_t content_bytes_put, content_bytes_got;

char *object_key(const struct space *space, const char *kind, const stored_name *name)
{
    return g_strjoin("/", SPACES_PREFIX, space->cluster.text, space->name.text, kind,
                     name ? name_spell(name).text : NULL, NULL);
}

bool mark_put(const char *key, GError **err)
{
    g_autoptr(GBytes) nothing = g_bytes_new(NULL, 0);

    return store_put_new(key, nothing, err);
}

bool is_lost(const GError *error)
{
    return error_code(error) == CODE_NOT_FOUND || error_code(error) == CODE_DATA_LOSS;
}

static void *damaged(const char *key, GError **err)
{
    fail(err, CODE_DATA_LOSS, "%s in the store is damaged", key);
    return NULL;
}

/* It opens only under the same key and `links`, so no object can stand in for another. */
static GBytes *wrap(const struct space *space, const char *key, const char *links, const void *data,
                    size_t size)
{
    size_t room = ZSTD_compressBound(size);
    g_autofree void *packed = g_malloc(room);
    size_t packed_size = ZSTD_compress(packed, room, data, size, ZSTD_LEVEL);
    uint8_t nonce[SEAL_NONCE_SIZE];

    if (ZSTD_isError(packed_size))
        g_error("zstd cannot compress: %s", ZSTD_getErrorName(packed_size));
    random_bytes(nonce, sizeof nonce);
    return seal_bytes(&space->sealing, &(struct seal_label){ "", key, links }, packed, packed_size,
                      nonce);
}

static GBytes *unwrap(const struct space *space, const char *key, const char *links,
                      const ProtobufCBinaryData *sealed, GError **err)
{
    size_t packed_size;
    g_autofree void *packed = unseal_bytes(&space->sealing, &(struct seal_label){ "", key, links },
                                           sealed->data, sealed->len, &packed_size);
    uint64_t size = packed ? ZSTD_getFrameContentSize(packed, packed_size) : UINT64_MAX;

    if (size > ENTRY_MAX)
        return damaged(key, err);
    g_autofree void *data = g_malloc(size + 1);
    return ZSTD_decompress(data, size, packed, packed_size) == size
               ? g_bytes_new_take(g_steal_pointer(&data), size)
               : damaged(key, err);
}

static bool put(const char *key, GBytes *value, GError **err)
{
    if (!store_put_new(key, value, err))
        return false;
    content_bytes_put += g_bytes_get_size(value);
    return true;
}

static GBytes *get(const char *key, size_t most, GError **err)
{
    GBytes *value = store_get(key, most, err);

    content_bytes_got += value ? g_bytes_get_size(value) : 0;
    return value;
}

static ProtobufCBinaryData lend(GBytes *bytes)
{
    return (ProtobufCBinaryData){ g_bytes_get_size(bytes), (void *)g_bytes_get_data(bytes, NULL) };
}

bool piece_put(const struct space *space, const stored_name *name, const void *data, size_t size,
               GError **err)
{
    g_autofree char *key = object_key(space, PIECES, name);
    g_autoptr(GError) error = NULL;

    if (store_size(key, &(uint64_t){ 0 }, &error))
        return true;
    if (!is_lost(error))
        return fail_with(err, error);
    g_autoptr(GBytes) sealed = wrap(space, key, "", data, size);
    return put(key, sealed, err);
}

GBytes *piece_get(const struct space *space, const stored_name *name, GError **err)
{
    g_autofree char *key = object_key(space, PIECES, name);
    g_autoptr(GBytes) value = get(key, ZSTD_compressBound(PIECE_MAX) + SEAL_OVERHEAD, err);

    if (!value)
        return NULL;
    ProtobufCBinaryData sealed = lend(value);
    return unwrap(space, key, "", &sealed, err);
}

entry *entry_new(GBytes *body)
{
    entry *self = g_new(entry, 1);

    *self =
        (entry){ g_array_new(FALSE, FALSE, sizeof(stored_name)),
                 g_array_new(FALSE, FALSE, sizeof(stored_name)), body ? g_bytes_ref(body) : NULL };
    return self;
}

void entry_free(entry *self)
{
    g_array_unref(self->entries);
    g_array_unref(self->pieces);
    g_bytes_unref(self->body);
    g_free(self);
}

static PbStoredEntry lend_links(const entry *self)
{
    PbStoredEntry stored = PB_INIT(StoredEntry);

    stored.version = ENTRY_VERSION;
    stored.entries = (ProtobufCBinaryData){ self->entries->len * sizeof(stored_name),
                                            (uint8_t *)self->entries->data };
    stored.pieces = (ProtobufCBinaryData){ self->pieces->len * sizeof(stored_name),
                                           (uint8_t *)self->pieces->data };
    return stored;
}

static char *digest_links(const entry *self)
{
    PbStoredEntry links = lend_links(self);
    g_autoptr(GBytes) packed = pb_pack(&links);

    return g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);
}

static GBytes *pack(const struct space *space, const char *key, const entry *self)
{
    g_autofree char *links = digest_links(self);
    ProtobufCBinaryData plain = lend(self->body);
    g_autoptr(GBytes) body = wrap(space, key, links, plain.data, plain.len);
    PbStoredEntry stored = lend_links(self);
    uint8_t sum[SHA256_DIGEST_LENGTH];

    stored.body = lend(body);
    GByteArray *all = g_bytes_unref_to_array(pb_pack(&stored));
    SHA256(all->data, all->len, sum);
    return g_byte_array_free_to_bytes(g_byte_array_append(all, sum, sizeof sum));
}

static PbStoredEntry *read_stored(const char *key, GError **err)
{
    g_autoptr(GBytes) value = get(key, ENTRY_MAX, err);
    uint8_t sum[SHA256_DIGEST_LENGTH];

    if (!value)
        return NULL;
    ProtobufCBinaryData all = lend(value);
    if (all.len < sizeof sum)
        return damaged(key, err);
    all.len -= sizeof sum;
    if (memcmp(SHA256(all.data, all.len, sum), all.data + all.len, sizeof sum) != 0)
        return damaged(key, err);
    g_autoptr(GBytes) packed = g_bytes_new_static(all.data, all.len);
    g_autoptr(PbStoredEntry) stored = pb_unpack(PB_TYPE(StoredEntry), packed, NULL);

    if (!stored)
        return damaged(key, err);
    if (stored->version == ENTRY_VERSION)
        return g_steal_pointer(&stored);
    fail(err, CODE_FAILED_PRECONDITION,
         "%s in the store is from a newer version of Paddock; upgrade the node", key);
    return NULL;
}

static entry *links_of(const PbStoredEntry *stored)
{
    entry *self = entry_new(NULL);

    g_array_append_vals(self->entries, stored->entries.data,
                        stored->entries.len / STORED_NAME_SIZE);
    g_array_append_vals(self->pieces, stored->pieces.data, stored->pieces.len / STORED_NAME_SIZE);
    return self;
}

entry *entry_get_links(const char *key, GError **err)
{
    g_autoptr(PbStoredEntry) stored = read_stored(key, err);

    return stored ? links_of(stored) : NULL;
}

entry *entry_get(const struct space *space, const char *kind, const stored_name *name, GError **err)
{
    g_autofree char *key = object_key(space, kind, name);
    g_autoptr(PbStoredEntry) stored = read_stored(key, err);

    if (!stored)
        return NULL;
    g_autoptr(entry) self = links_of(stored);
    g_autofree char *links = digest_links(self);

    self->body = unwrap(space, key, links, &stored->body, err);
    return self->body ? g_steal_pointer(&self) : NULL;
}

bool entry_put(const struct space *space, const char *kind, const stored_name *name,
               const entry *self, GError **err)
{
    g_autofree char *key = object_key(space, kind, name);
    g_autoptr(GError) error = NULL;
    g_autoptr(entry) present = entry_get(space, kind, name, &error);

    if (present)
        return true;
    if (!is_lost(error))
        return fail_with(err, error);
    g_autoptr(GBytes) value = pack(space, key, self);
    return (error->code == CODE_NOT_FOUND || store_delete(key, err)) && put(key, value, err);
}
