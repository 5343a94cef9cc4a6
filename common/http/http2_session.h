/* nghttp2's state for one connection, and the exchanges on it. It does no I/O. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "common/http/connection.h"

struct http2_session {
    nghttp2_session *nghttp2;
    http_dispatch_fn dispatch; /* NULL for a client */
    void *arg;
    GHashTable *exchanges;
    unsigned begun;       /* how many of them a user has seen */
    int64_t last_used;    /* when one of those last closed */
    int64_t rest_until;   /* the latest of any that has been answered */
    struct waitq to_send; /* woken when nghttp2 may have output */
};

/* Queues the settings. */
void http2_session_init(struct http2_session *self, http_dispatch_fn dispatch, void *arg);

/* Fails the exchanges that are left. */
void http2_session_clear(struct http2_session *self, const GError *cause);

bool http2_session_has_room(const struct http2_session *self);
http_exchange *http2_session_request(struct http2_session *self, const char *const *headers);
