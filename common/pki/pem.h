/* OpenSSL's objects to and from PEM, for this library and for TLS. */
#pragma once

#include <openssl/x509v3.h>

#include "common/base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

X509 *pem_read_certificate(const char *pem, GError **err);
EVP_PKEY *pem_read_key(const char *pem, GError **err);
char *pem_write_certificate(X509 *certificate);
char *pem_write_key(EVP_PKEY *key);

/* What has been written to a memory BIO. */
char *pem_text(BIO *out);

/* See certificate_fingerprint. */
char *key_fingerprint(X509 *certificate);

/* Its common name. */
char *certificate_name(X509 *certificate, GError **err);

/* Fails with OpenSSL's reason, and clears its queue, which TLS on this thread also reads. */
bool fail_openssl(GError **err, enum code code, const char *what);
