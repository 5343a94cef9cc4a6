/* Connect's errors and JSON messages: https://connectrpc.com/docs/protocol */
#pragma once

#include "common/base/message.h"

bool connect_timeout_parse(const char *text, int64_t *ms);

/* Of a unary call that failed. */
int connect_http_status(const GError *error);
GBytes *connect_error_body(const GError *error);

/* A stream's last message. status is NULL for success. */
GBytes *connect_end_of_stream(const GError *status);

/* Between binary protobuf and JSON text. Empty text is an empty message. */
GBytes *connect_from_json(const ProtobufCMessageDescriptor *type, GBytes *text, GError **err);
GBytes *connect_to_json(const ProtobufCMessageDescriptor *type, GBytes *binary, GError **err);
