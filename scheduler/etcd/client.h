/*
 * etcd's gRPC API over mutual TLS, through libcurl on the loop. Calls are made from fibers. The
 * JSON gateway would cost etcd more than the writes themselves do.
 */
#pragma once

#include "common/base/method.h"
#include "common/loop/fiber.h"
#include "common/pki/identity.h"

/* Each with its request and its reply. */
enum etcd_method {
    ETCD_RANGE,      /* EtcdRange, EtcdPage */
    ETCD_TRANSACT,   /* EtcdTransaction, EtcdOutcome */
    ETCD_COMPACT,    /* EtcdCompaction, EtcdDone */
    ETCD_WATCH,      /* EtcdWatch, a stream of EtcdNews */
    ETCD_GRANT,      /* EtcdGrant, EtcdLease */
    ETCD_KEEP_ALIVE, /* EtcdLeaseId, EtcdLease */
    ETCD_REVOKE,     /* EtcdLeaseId, EtcdDone */
};

struct etcd;

/* Connects to nothing yet. Lasts as long as the process, and so must its arguments. */
struct etcd *etcd_new(const char *const *urls, const identity *me, GError **err);

/*
 * One attempt, on the current member; free the reply with pb_free. A member that fails or takes
 * over limit_ms gives UNAVAILABLE, and the next call goes to another; the request may still take
 * effect. etcd's own errors keep their code.
 */
void *etcd_call(struct etcd *self, enum etcd_method method, const void *request, int64_t limit_ms,
                GError **err);

/*
 * The next of the keys that come after `after` and before `end`. A revision of 0 is set to the
 * present one.
 */
PbEtcdPage *etcd_page(struct etcd *self, const char *after, const char *end, int64_t *revision,
                      GError **err);

/* A call whose replies keep coming. */
typedef struct etcd_stream etcd_stream;

etcd_stream *etcd_open(struct etcd *self, enum etcd_method method, const void *request);

/* After DEADLINE_EXCEEDED the stream is still good. */
void *etcd_receive(etcd_stream *self, int64_t limit_ms, GError **err);

void etcd_close(etcd_stream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(etcd_stream, etcd_close)

/* The store's revision when it made a reply. */
int64_t etcd_revision(const PbEtcdHeader *header);

/* All zeros if there is none, as etcd compares an absent key. Accepts NULL. */
const PbEtcdPair *etcd_first_pair(const PbEtcdPage *page);
