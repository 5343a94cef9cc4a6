/* TLS settings for each end. With an identity, both ends prove themselves to its CA alone. */
#pragma once

#include <openssl/ssl.h>

#include "common/pki/identity.h"

/* Offers HTTP/2 and HTTP/1.1. */
SSL_CTX *tls_server_new(const identity *self, GError **err);

/* Asks for HTTP/2. With no identity it trusts the system's authorities. */
SSL_CTX *tls_client_new(const identity *self, GError **err);
