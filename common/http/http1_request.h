/* Parses one HTTP/1 request into an exchange. It does no I/O. */
#pragma once

#include <llhttp.h>

#include "common/http/connection.h"

struct http1_request {
    llhttp_t llhttp;
    http_exchange *exchange;
    GString *name;
    GString *value;
    bool has_head;
    bool keep_alive;
    bool is_http_1_0;
    int refusal; /* the status for a request that does not parse */
};

void http1_request_init(struct http1_request *self, http_exchange *exchange);
void http1_request_clear(struct http1_request *self);

/* Takes from input what belongs to this request. */
bool http1_request_parse(struct http1_request *self, struct buffer *input, GError **err);
