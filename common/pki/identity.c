/* An identity's folder. */
#include "common/pki/identity.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <sys/stat.h>

#include "common/pki/pem.h"

#define BOM "\xef\xbb\xbf"

void identity_free(identity *self)
{
    if (!self)
        return;
    if (self->key)
        OPENSSL_cleanse(self->key, strlen(self->key));
    g_free(self->ca);
    g_free(self->certificate);
    g_free(self->key);
    g_free(self->name);
    g_free(self);
}

static bool read_file(const char *folder, const char *name, char **text, GError **err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GError) error = NULL;

    if (!g_file_get_contents(path, text, NULL, &error))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "%s; an identity's folder holds ca.crt, tls.crt and tls.key", error->message);
    if (g_str_has_prefix(*text, BOM))
        memmove(*text, *text + strlen(BOM), strlen(*text) - strlen(BOM) + 1);
    return true;
}

static bool check_and_name(identity *self, GError **err)
{
    g_autoptr(X509) ca = pem_read_certificate(self->ca, err);
    if (!ca)
        return fail_within(err, "ca.crt: ");
    g_autoptr(X509) certificate = pem_read_certificate(self->certificate, err);
    if (!certificate)
        return fail_within(err, "tls.crt: ");
    g_autoptr(EVP_PKEY) key = pem_read_key(self->key, err);
    if (!key)
        return fail_within(err, "tls.key: ");
    if (!X509_check_private_key(certificate, key))
        return fail_openssl(err, CODE_INVALID_ARGUMENT, "tls.key is not the key of tls.crt");
    self->name = certificate_name(certificate, err);
    return self->name != NULL;
}

identity *identity_load(const char *folder, GError **err)
{
    g_autoptr(identity) self = g_new0(identity, 1);

    if (!read_file(folder, "ca.crt", &self->ca, err) ||
        !read_file(folder, "tls.crt", &self->certificate, err) ||
        !read_file(folder, "tls.key", &self->key, err) || !check_and_name(self, err)) {
        fail_within(err, "load the identity in %s: ", folder);
        return NULL;
    }
    return g_steal_pointer(&self);
}

static bool write_file(const char *folder, const char *name, const char *text, int mode,
                       GError **err)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    /* GLib would carry an older file's mode over to the new one. */
    if (chmod(path, mode) < 0 && errno != ENOENT)
        return fail_errno(err, "replace %s", path);
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, err);
}

bool identity_save(const identity *self, const char *folder, GError **err)
{
    if (g_mkdir_with_parents(folder, 0755) < 0)
        return fail_errno(err, "make the folder %s", folder);
    return write_file(folder, "tls.key", self->key, 0600, err) &&
           write_file(folder, "ca.crt", self->ca, 0644, err) &&
           write_file(folder, "tls.crt", self->certificate, 0644, err);
}
