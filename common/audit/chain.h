/* What names a chain and says where it stands. None of this does I/O. */
#pragma once

#include "common/base/method.h"
#include "common/pki/seal.h"

#define DIGEST_SIZE 32
#define CHAIN_ID_BYTES ((size_t)8)
#define HOUR_US ((int64_t)3600 * G_USEC_PER_SEC)

/* Where a chain stands after a batch. Zeros are its start. */
struct head {
    uint64_t sequence;
    int64_t hour;
    uint8_t digest[DIGEST_SIZE];
};

/* What a chain must pass through. Either may be zeros. */
struct anchorage {
    struct head anchor;
    struct head landmark; /* the oldest earlier anchor that is kept, and has not expired */
};

struct chain {
    const char *cluster_id;
    const char *name; /* its writer's, a dot and an id */
    struct secret_key key;
};

static inline int64_t hour_of(int64_t time_us)
{
    return time_us / HOUR_US;
}

/* "api", "scheduler" or "node-NAME", from the name in a certificate. */
char *writer_name(const char *identity_name);

/* The same for a link's peer: a node's name, or NULL for an API server. */
char *writer_of_peer(const char *node);

bool is_chain_id(const char *text);

/* NULL unless it is a chain's name. */
char *chain_writer(const char *name);

/* `root` is the key that only schedulers have. Borrows the names. */
struct chain chain_derive(const struct secret_key *root, const char *cluster_id, const char *name);

/* Moves a digest past a batch, given the MAC of its last entry. */
void digest_advance(uint8_t digest[static DIGEST_SIZE], const uint8_t mac[static DIGEST_SIZE]);

/* Zeros for NULL. */
struct head head_of_anchor(const PbAuditAnchor *anchor);
