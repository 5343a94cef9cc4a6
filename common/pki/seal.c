#include "common/pki/seal.h"

#include <openssl/core_names.h>
#include <openssl/kdf.h>

#include "common/pki/pem.h"

#define SEAL_VERSION 1
#define HEAD_SIZE (1 + SEAL_NONCE_SIZE)
#define TAG_SIZE 16

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_KDF, EVP_KDF_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_KDF_CTX, EVP_KDF_CTX_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_clear_free)

/* For what fails only if OpenSSL is out of memory, or broken. */
static void require(bool done, const char *what)
{
    if (!done)
        g_error("OpenSSL cannot %s", what);
}

static struct secret_key hkdf(const void *material, size_t size, const char *purpose)
{
    g_autoptr(EVP_KDF) kdf = EVP_KDF_fetch(NULL, OSSL_KDF_NAME_HKDF, NULL);
    g_autoptr(EVP_KDF_CTX) context = EVP_KDF_CTX_new(kdf);
    struct secret_key key = { 0 };
    const OSSL_PARAM params[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_KDF_PARAM_DIGEST, "SHA256", 0),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_KEY, (void *)material, size),
        OSSL_PARAM_construct_octet_string(OSSL_KDF_PARAM_INFO, (void *)purpose, strlen(purpose)),
        OSSL_PARAM_END,
    };

    require(context && EVP_KDF_derive(context, key.bytes, sizeof key.bytes, params) > 0,
            "derive a key");
    return key;
}

struct secret_key cluster_key(const identity *authority, const char *purpose)
{
    g_autoptr(EVP_PKEY) pair = pem_read_key(authority->key, NULL);
    g_autoptr(BIGNUM) number = NULL;
    /* The number itself, since one key has many spellings in PEM. */
    const char *name =
        pair && EVP_PKEY_is_a(pair, "RSA") ? OSSL_PKEY_PARAM_RSA_D : OSSL_PKEY_PARAM_PRIV_KEY;

    require(pair && EVP_PKEY_get_bn_param(pair, name, &number), "read the authority's key");
    int size = BN_num_bytes(number);
    g_autofree uint8_t *material = g_malloc(size);

    BN_bn2bin(number, material);
    struct secret_key key = hkdf(material, size, purpose);
    OPENSSL_cleanse(material, size);
    return key;
}

struct secret_key key_derive(const struct secret_key *parent, const char *purpose)
{
    return hkdf(parent->bytes, sizeof parent->bytes, purpose);
}

/* Each part of the label keeps its NUL, so that two labels never run together into the same. */
static EVP_CIPHER_CTX *begin(const struct secret_key *key, const struct seal_label *label,
                             const uint8_t *nonce, bool sealing)
{
    const char *const parts[] = { label->tenant, label->kind, label->name };
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    bool begun =
        context && EVP_CipherInit_ex2(context, EVP_aes_256_gcm(), key->bytes, nonce, sealing, NULL);
    int size;

    for (size_t i = 0; begun && i < G_N_ELEMENTS(parts); i++)
        begun = EVP_CipherUpdate(context, NULL, &size, (const uint8_t *)parts[i],
                                 (int)strlen(parts[i]) + 1);
    require(begun, "start AES-256-GCM");
    return context;
}

GBytes *seal_bytes(const struct secret_key *key, const struct seal_label *label, const void *secret,
                   size_t size, const uint8_t nonce[static SEAL_NONCE_SIZE])
{
    g_autoptr(EVP_CIPHER_CTX) context = begin(key, label, nonce, true);
    uint8_t *sealed = g_malloc(HEAD_SIZE + size + TAG_SIZE);
    uint8_t *tag = sealed + HEAD_SIZE + size;
    int made;

    *sealed = SEAL_VERSION;
    memcpy(sealed + 1, nonce, SEAL_NONCE_SIZE);
    require(EVP_CipherUpdate(context, sealed + HEAD_SIZE, &made, secret, (int)size) &&
                EVP_CipherFinal_ex(context, tag, &made) &&
                EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_SIZE, tag),
            "seal a secret");
    return g_bytes_new_take(sealed, HEAD_SIZE + size + TAG_SIZE);
}

GBytes *seal(const struct secret_key *key, const struct seal_label *label, const char *secret,
             const uint8_t nonce[static SEAL_NONCE_SIZE])
{
    return seal_bytes(key, label, secret, strlen(secret), nonce);
}

void secret_text_free(secret_text *self)
{
    if (self)
        OPENSSL_cleanse(self, strlen(self));
    g_free(self);
}

void *unseal_bytes(const struct secret_key *key, const struct seal_label *label,
                   const uint8_t *sealed, size_t sealed_size, size_t *plain_size)
{
    if (sealed_size < HEAD_SIZE + TAG_SIZE || *sealed != SEAL_VERSION)
        return NULL;
    size_t size = *plain_size = sealed_size - HEAD_SIZE - TAG_SIZE;
    g_autoptr(EVP_CIPHER_CTX) context = begin(key, label, sealed + 1, false);
    g_autoptr(secret_text) secret = g_malloc0(size + 1);
    int made;
    bool whole =
        EVP_CipherUpdate(context, (uint8_t *)secret, &made, sealed + HEAD_SIZE, (int)size) &&
        EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_SIZE,
                            (void *)(sealed + HEAD_SIZE + size)) &&
        EVP_CipherFinal_ex(context, (uint8_t *)secret + size, &made);

    return whole ? g_steal_pointer(&secret) : NULL;
}

secret_text *unseal(const struct secret_key *key, const struct seal_label *label,
                    const uint8_t *sealed, size_t size, GError **err)
{
    secret_text *secret = unseal_bytes(key, label, sealed, size, &(size_t){ 0 });

    if (!secret)
        fail(err, CODE_DATA_LOSS,
             "the secret of the %s \"%s\" is damaged, or is from another cluster or a newer "
             "release; set it again",
             label->kind, label->name);
    return secret;
}
