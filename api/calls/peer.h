/* Calls to the public API, made in one way from the CLI and from inside the API server. */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"

struct peer {
    stream *(*open)(void *arg, enum method_id method, GError **err);
    void *arg;
    char *sandbox;
    char *user;
    /* Optional. In bytes; `total` is 0 if it is not known. */
    void (*progress)(const char *doing, uint64_t done, uint64_t total);
};

/* Whether it is an outage or the rate limit, after which a read is worth making again. */
bool error_may_pass(const GError *error);

/* Waits for about as long as the rate limit asks. */
bool pause_to_retry(GError **err);

/* It may take the reply, and set *reply to NULL. */
typedef bool (*peer_reply_fn)(void **reply, void *arg, GError **err);

/* Makes a call with one request, and gives fn each reply. Waits at the tenant's rate limit. */
bool peer_ask(const struct peer *self, enum method_id method, const void *request, peer_reply_fn fn,
              void *arg, GError **err);

/* The same for a unary call. Free the reply with pb_free. */
void *peer_call(const struct peer *self, enum method_id method, const void *request, GError **err);

/* Gives fn, which may be NULL, each page of a listing, whose request has `page_token`. */
bool peer_list(const struct peer *self, enum method_id method, void *request, peer_reply_fn fn,
               void *arg, GError **err);

/* Fills in the sandbox and the user. `top` gets where the tree will be, and may be NULL. */
stream *upload_open(const struct peer *self, PbUploadFilesRequest *first, char **top, GError **err);
bool upload_send(stream *call, PbTreeItem **items, size_t count, GError **err);

/* A guarded upload has a stamp for each of its entries. */
bool upload_finish(stream *call, uint64_t *stamps, size_t count, GError **err);

bool fail_malformed(GError **err);
