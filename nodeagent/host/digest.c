#include "nodeagent/host/digest.h"

#include <openssl/evp.h>
#include <unistd.h>

#define DIGEST_SIZE 32
#define READ_STEP ((size_t)1 << 20)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

bool is_digest(const char *text)
{
    size_t digits = strspn(text, "0123456789abcdef");

    return digits == (size_t)2 * DIGEST_SIZE && !text[digits];
}

/* OpenSSL's is several times as fast as GLib's. */
char *file_digest(int file, GError **err)
{
    g_autoptr(EVP_MD_CTX) hash = EVP_MD_CTX_new();
    g_autofree char *buffer = g_malloc(READ_STEP);
    uint8_t sum[DIGEST_SIZE];
    ssize_t count;

    EVP_DigestInit(hash, EVP_sha256());
    for (off_t at = 0; (count = pread(file, buffer, READ_STEP, at)) > 0; at += count)
        EVP_DigestUpdate(hash, buffer, count);
    if (count < 0) {
        fail_errno(err, "read a layer");
        return NULL;
    }
    EVP_DigestFinal(hash, sum, NULL);
    GString *hex = g_string_new(NULL);
    for (size_t i = 0; i < sizeof sum; i++)
        g_string_append_printf(hex, "%02x", sum[i]);
    return g_string_free(hex, FALSE);
}
