/* The first messages of TLS (RFC 8446, section 4.1). */
#pragma once

#include <stdint.h>

#include "nodeagent/gateway/wire/name.h"

#define TLS_RECORD_HEADER 5
#define TLS_MESSAGE_HEADER 4
#define TLS_HANDSHAKE 22
#define TLS_CLIENT_HELLO 1

/* How much of a server's first record tells whether it wants another hello. */
#define TLS_RETRY_SIZE (TLS_RECORD_HEADER + TLS_MESSAGE_HEADER + 2 + 32)

struct hello {
    char name[NAME_SIZE]; /* "" if it has none */
    bool hides_name;      /* it holds an encrypted hello, or something made to look like one */
};

/* Reads a ClientHello's body. False if it is malformed, or could be read in two ways. */
bool hello_read(const uint8_t *data, size_t size, struct hello *hello);

bool hello_is_asked_again(const uint8_t from_server[static TLS_RETRY_SIZE]);
