#include "common/http/tls.h"

#include <string.h>

#include "common/pki/pem.h"

#define ALPN_HTTP2 "\x02h2"
#define ALPN_BOTH ALPN_HTTP2 "\x08http/1.1"
#define READ_AHEAD (64 << 10)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL_CTX, SSL_CTX_free)

static bool use_identity(SSL_CTX *tls, const identity *self, GError **err)
{
    g_autoptr(X509) ca = pem_read_certificate(self->ca, err);
    g_autoptr(X509) certificate = ca ? pem_read_certificate(self->certificate, err) : NULL;
    g_autoptr(EVP_PKEY) key = certificate ? pem_read_key(self->key, err) : NULL;

    if (!key)
        return false;
    SSL_CTX_set_min_proto_version(tls, TLS1_3_VERSION);
    return (X509_STORE_add_cert(SSL_CTX_get_cert_store(tls), ca) &&
            SSL_CTX_use_cert_and_key(tls, certificate, key, NULL, 1)) ||
           fail_openssl(err, CODE_INVALID_ARGUMENT, "the certificate and key cannot be used");
}

static SSL_CTX *context_new(const SSL_METHOD *method, const identity *self, GError **err)
{
    g_autoptr(SSL_CTX) tls = SSL_CTX_new(method);

    if (!tls) {
        fail_openssl(err, CODE_INTERNAL, "start TLS");
        return NULL;
    }
    SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
    /* HTTP's own framing shows a body that was cut short. */
    SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_verify(tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_read_ahead(tls, 1);
    SSL_CTX_set_default_read_buffer_len(tls, READ_AHEAD);
    if (!self)
        SSL_CTX_set_default_verify_paths(tls);
    else if (!use_identity(tls, self, err))
        return NULL;
    return g_steal_pointer(&tls);
}

static int choose_protocol(SSL *ssl, const uint8_t **chosen, uint8_t *chosen_size,
                           const uint8_t *offered, unsigned offered_size, void *arg)
{
    int outcome = SSL_select_next_proto((uint8_t **)chosen, chosen_size, (const uint8_t *)ALPN_BOTH,
                                        strlen(ALPN_BOTH), offered, offered_size);

    return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

SSL_CTX *tls_server_new(const identity *self, GError **err)
{
    SSL_CTX *tls = context_new(TLS_server_method(), self, err);

    if (tls) {
        SSL_CTX_set_alpn_select_cb(tls, choose_protocol, NULL);
        /* Connections are kept, so nothing is resumed. */
        SSL_CTX_set_num_tickets(tls, 0);
    }
    return tls;
}

SSL_CTX *tls_client_new(const identity *self, GError **err)
{
    SSL_CTX *tls = context_new(TLS_client_method(), self, err);

    if (tls)
        SSL_CTX_set_alpn_protos(tls, (const uint8_t *)ALPN_HTTP2, strlen(ALPN_HTTP2));
    return tls;
}
