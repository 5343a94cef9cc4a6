/* Sealing entries into a chain, and checking them. For any thread. */
#pragma once

#include <openssl/evp.h>

#include "common/audit/chain.h"

/* A chain's key, ready for use. */
typedef EVP_MAC_CTX sealer;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sealer, EVP_MAC_CTX_free)

sealer *sealer_new(const struct secret_key *key);

/* A batch, as the anchor needs to know it. */
struct link_in_chain {
    uint8_t from_digest[DIGEST_SIZE];
    uint8_t mac[DIGEST_SIZE];
    struct head head;
};

struct link_in_chain batch_link(const PbAuditBatch *batch);

/* Asks for the first *count of those links, of which there is at least one, to be anchored. */
PbAnchorChainRequest *anchor_request(const char *chain, const GArray *links, unsigned *count);

/* A segment of one batch, which follows `head`. There is at least one record, each a GBytes. */
GBytes *batch_seal(const struct chain *chain, const struct head *head, int64_t hour,
                   uint64_t source, const GPtrArray *records, struct link_in_chain *link);

/* NULL unless each batch is of this version and has entries, and each MAC and digest its size. */
PbAuditSegment *segment_parse(GBytes *bytes);

/* Whether that entry was sealed under this key, just after what is now before it. */
bool batch_vouches(sealer *key, const PbAuditBatch *batch, size_t index);

/* NULL if it is malformed. */
PbAuditRecord *batch_record(const PbAuditBatch *batch, size_t index);
