#include "common/audit/batch.h"

#include <openssl/core_names.h>

#define BATCH_VERSION 1
#define LINKS_MAX 4096

sealer *sealer_new(const struct secret_key *key)
{
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *hmac = EVP_MAC_fetch(NULL, "HMAC", NULL);
    sealer *self = hmac ? EVP_MAC_CTX_new(hmac) : NULL;

    EVP_MAC_free(hmac);
    if (!self || !EVP_MAC_init(self, key->bytes, sizeof key->bytes, settings))
        g_error("OpenSSL has no HMAC-SHA-256");
    return self;
}

static void compute_mac(sealer *key, const PbAuditBatch *batch, size_t index,
                        uint8_t mac[static DIGEST_SIZE])
{
    const PbSealedRecord *entry = batch->records[index];
    const uint8_t *previous =
        index ? batch->records[index - 1]->mac.data : batch->previous_digest.data;
    const uint64_t numbers[] = {
        GUINT64_TO_BE(batch->version), GUINT64_TO_BE(entry->sequence),
        GUINT64_TO_BE(batch->hour),    GUINT64_TO_BE(batch->previous_hour),
        GUINT64_TO_BE(batch->source),
    };

    if (!EVP_MAC_init(key, NULL, 0, NULL) || !EVP_MAC_update(key, previous, DIGEST_SIZE) ||
        !EVP_MAC_update(key, (const uint8_t *)numbers, sizeof numbers) ||
        !EVP_MAC_update(key, entry->record.data, entry->record.len) ||
        !EVP_MAC_final(key, mac, NULL, DIGEST_SIZE))
        g_error("OpenSSL failed to make an HMAC");
}

bool batch_vouches(sealer *key, const PbAuditBatch *batch, size_t index)
{
    uint8_t mac[DIGEST_SIZE];

    compute_mac(key, batch, index, mac);
    return CRYPTO_memcmp(mac, batch->records[index]->mac.data, DIGEST_SIZE) == 0;
}

struct link_in_chain batch_link(const PbAuditBatch *batch)
{
    const PbSealedRecord *last = batch->records[batch->n_records - 1];
    struct link_in_chain link = { .head = { last->sequence, batch->hour } };

    memcpy(link.from_digest, batch->previous_digest.data, DIGEST_SIZE);
    memcpy(link.mac, last->mac.data, DIGEST_SIZE);
    memcpy(link.head.digest, link.from_digest, DIGEST_SIZE);
    digest_advance(link.head.digest, link.mac);
    return link;
}

PbAnchorChainRequest *anchor_request(const char *chain, const GArray *links, unsigned *count)
{
    const struct link_in_chain *all = (struct link_in_chain *)links->data;
    size_t taken = *count = MIN(links->len, LINKS_MAX);
    g_autofree uint8_t *macs = g_malloc_n(taken, DIGEST_SIZE);
    PbAnchorChainRequest request = PB_INIT(AnchorChainRequest);

    for (size_t i = 0; i < taken; i++)
        memcpy(macs + i * DIGEST_SIZE, all[i].mac, DIGEST_SIZE);
    request.chain = (char *)chain;
    request.from_digest = (ProtobufCBinaryData){ DIGEST_SIZE, (uint8_t *)all->from_digest };
    request.macs = (ProtobufCBinaryData){ taken * DIGEST_SIZE, macs };
    request.sequence = all[taken - 1].head.sequence;
    request.hour = all[taken - 1].head.hour;
    return pb_copy(&request);
}

GBytes *batch_seal(const struct chain *chain, const struct head *head, int64_t hour,
                   uint64_t source, const GPtrArray *records, struct link_in_chain *link)
{
    g_autoptr(sealer) key = sealer_new(&chain->key);
    g_autofree struct {
        PbSealedRecord message;
        uint8_t mac[DIGEST_SIZE];
    } *entries = g_malloc_n(records->len, sizeof *entries);
    g_autofree PbSealedRecord **list = g_new(PbSealedRecord *, records->len);
    PbAuditBatch batch = PB_INIT(AuditBatch);
    PbAuditSegment segment = PB_INIT(AuditSegment);

    batch.version = BATCH_VERSION;
    batch.hour = hour;
    batch.previous_hour = head->hour;
    batch.previous_digest = (ProtobufCBinaryData){ DIGEST_SIZE, (uint8_t *)head->digest };
    batch.source = source;
    batch.records = list;
    batch.n_records = records->len;
    for (unsigned i = 0; i < records->len; i++) {
        PbSealedRecord *entry = list[i] = &entries[i].message;

        *entry = (PbSealedRecord)PB_INIT(SealedRecord);
        entry->sequence = head->sequence + 1 + i;
        entry->record.data = (uint8_t *)g_bytes_get_data(records->pdata[i], &entry->record.len);
        entry->mac = (ProtobufCBinaryData){ DIGEST_SIZE, entries[i].mac };
        compute_mac(key, &batch, i, entries[i].mac);
    }
    segment.batches = (PbAuditBatch *[]){ &batch };
    segment.n_batches = 1;
    *link = batch_link(&batch);
    return pb_pack(&segment);
}

static bool is_well_formed(const PbAuditBatch *batch)
{
    for (size_t i = 0; i < batch->n_records; i++)
        if (batch->records[i]->mac.len != DIGEST_SIZE)
            return false;
    return batch->version == BATCH_VERSION && batch->n_records &&
           batch->previous_digest.len == DIGEST_SIZE;
}

PbAuditSegment *segment_parse(GBytes *bytes)
{
    g_autoptr(PbAuditSegment) segment = pb_unpack(PB_TYPE(AuditSegment), bytes, NULL);

    for (size_t i = 0; segment && i < segment->n_batches; i++)
        if (!is_well_formed(segment->batches[i]))
            return NULL;
    return segment && segment->n_batches ? g_steal_pointer(&segment) : NULL;
}

PbAuditRecord *batch_record(const PbAuditBatch *batch, size_t index)
{
    const ProtobufCBinaryData *packed = &batch->records[index]->record;

    return (PbAuditRecord *)protobuf_c_message_unpack(PB_TYPE(AuditRecord), NULL, packed->len,
                                                      packed->data);
}
