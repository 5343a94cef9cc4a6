#include "common/pki/pem.h"

#include <openssl/err.h>
#include <openssl/pem.h>

bool fail_openssl(GError **err, enum code code, const char *what)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());

    ERR_clear_error();
    return fail(err, code, "%s%s%s", what, reason ? ": " : "", reason ? reason : "");
}

X509 *pem_read_certificate(const char *pem, GError **err)
{
    g_autoptr(BIO) in = BIO_new_mem_buf(pem, -1);
    X509 *certificate = PEM_read_bio_X509(in, NULL, NULL, "");

    if (!certificate)
        fail_openssl(err, CODE_INVALID_ARGUMENT, "not a PEM certificate");
    return certificate;
}

EVP_PKEY *pem_read_key(const char *pem, GError **err)
{
    g_autoptr(BIO) in = BIO_new_mem_buf(pem, -1);
    /* An empty passphrase, or OpenSSL would ask for one on the terminal. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(in, NULL, NULL, "");

    if (!key)
        fail_openssl(err, CODE_INVALID_ARGUMENT, "not an unencrypted PEM private key");
    return key;
}

char *pem_text(BIO *out)
{
    char *data = NULL;
    long size = BIO_get_mem_data(out, &data);

    return g_strndup(data, size);
}

char *pem_write_certificate(X509 *certificate)
{
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());

    PEM_write_bio_X509(out, certificate);
    return pem_text(out);
}

char *pem_write_key(EVP_PKEY *key)
{
    g_autoptr(BIO) out = BIO_new(BIO_s_secmem());

    PEM_write_bio_PrivateKey(out, key, NULL, NULL, 0, NULL, NULL);
    return pem_text(out);
}

char *certificate_name(X509 *certificate, GError **err)
{
    char name[ub_common_name + 2];
    int size = X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_commonName, name,
                                         sizeof name);

    if (size <= 0 || size > ub_common_name || !g_utf8_validate_len(name, size, NULL)) {
        fail(err, CODE_INVALID_ARGUMENT, "the certificate has no usable common name");
        return NULL;
    }
    return g_strdup(name);
}

char *key_fingerprint(X509 *certificate)
{
    const ASN1_BIT_STRING *key = X509_get0_pubkey_bitstr(certificate);

    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, key->data, key->length);
}
