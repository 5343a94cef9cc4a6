#include "common/pki/proof.h"

#include <openssl/err.h>

#include "common/pki/pem.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE, X509_STORE_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_STORE_CTX, X509_STORE_CTX_free)

GBytes *proof_sign(const identity *self, const char *statement, GError **err)
{
    g_autoptr(EVP_PKEY) key = pem_read_key(self->key, err);
    if (!key)
        return NULL;
    g_autoptr(EVP_MD_CTX) digest = EVP_MD_CTX_new();
    size_t size = EVP_PKEY_get_size(key);
    g_autofree uint8_t *signature = g_malloc(size);

    if (EVP_DigestSignInit(digest, NULL, EVP_sha256(), NULL, key) != 1 ||
        EVP_DigestSign(digest, signature, &size, (const uint8_t *)statement, strlen(statement)) !=
            1) {
        fail_openssl(err, CODE_INTERNAL, "sign a challenge");
        return NULL;
    }
    return g_bytes_new_take(g_steal_pointer(&signature), size);
}

static bool check_issuer(const identity *self, X509 *certificate, GError **err)
{
    g_autoptr(X509) ca = pem_read_certificate(self->ca, err);
    if (!ca)
        return false;
    g_autoptr(X509_STORE) store = X509_STORE_new();
    g_autoptr(X509_STORE_CTX) check = X509_STORE_CTX_new();

    if (X509_STORE_add_cert(store, ca) && X509_STORE_CTX_init(check, store, certificate, NULL) &&
        X509_verify_cert(check) == 1)
        return true;
    ERR_clear_error();
    return fail(err, CODE_UNAUTHENTICATED,
                "the peer's certificate is not from this cluster's authority (%s); give both "
                "programs identities from one cluster",
                X509_verify_cert_error_string(X509_STORE_CTX_get_error(check)));
}

char *proof_verify(const identity *self, const char *certificate, const char *statement,
                   const void *signature, size_t signature_size, GError **err)
{
    g_autoptr(X509) peer = pem_read_certificate(certificate, NULL);
    g_autoptr(EVP_MD_CTX) digest = EVP_MD_CTX_new();

    if (!peer) {
        fail(err, CODE_UNAUTHENTICATED, "the peer showed no certificate");
        return NULL;
    }
    if (!check_issuer(self, peer, err))
        return NULL;
    if (EVP_DigestVerifyInit(digest, NULL, EVP_sha256(), NULL, X509_get0_pubkey(peer)) != 1 ||
        EVP_DigestVerify(digest, signature, signature_size, (const uint8_t *)statement,
                         strlen(statement)) != 1) {
        fail_openssl(err, CODE_UNAUTHENTICATED, "the peer does not hold its certificate's key");
        return NULL;
    }
    return certificate_name(peer, err);
}
