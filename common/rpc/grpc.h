/* gRPC's headers: https://github.com/grpc/grpc/blob/master/doc/PROTOCOL-HTTP2.md */
#pragma once

#include "common/http/exchange.h"

#define GRPC_CONTENT_TYPE "application/grpc"

/* NULL if it is too far off to say. */
char *grpc_timeout_format(int64_t ms);
bool grpc_timeout_parse(const char *text, int64_t *ms);

/* Adds grpc-status and grpc-message to a header list. status is NULL for success. */
void grpc_status_add(GStrvBuilder *headers, const GError *status);

/* Whether a response's body holds gRPC messages. */
bool grpc_is_response(const http_exchange *response);

/* Of a response that has ended or is not gRPC. NULL for success. */
GError *grpc_status_of(const http_exchange *response);
