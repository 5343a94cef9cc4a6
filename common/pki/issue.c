/* Making certificates. */
#include "common/base/random.h"
#include "common/pki/identity.h"
#include "common/pki/pem.h"

#define VALID_DAYS 3650
/* Allows for a machine whose clock is behind the issuer's. */
#define BACKDATED_DAYS 1

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GENERAL_NAMES, GENERAL_NAMES_free)

struct extension {
    int nid;
    const char *value;
};

static const struct extension authority_extensions[] = {
    { NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
    { NID_key_usage, "critical,keyCertSign,cRLSign" },
    { NID_subject_key_identifier, "hash" },
    { 0 },
};

static const struct extension member_extensions[] = {
    { NID_basic_constraints, "critical,CA:FALSE" }, { NID_key_usage, "critical,digitalSignature" },
    { NID_ext_key_usage, "serverAuth,clientAuth" }, { NID_subject_key_identifier, "hash" },
    { NID_authority_key_identifier, "keyid" },      { 0 },
};

static bool describe(X509 *certificate, const char *name, EVP_PKEY *key)
{
    uint64_t serial;

    random_bytes(&serial, sizeof serial);
    return key && X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, NULL) &&
           X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                      MBSTRING_UTF8, (const uint8_t *)name, -1, -1, 0) &&
           X509_set_pubkey(certificate, key);
}

static bool add_host(GENERAL_NAMES *names, const char *host)
{
    int type = g_hostname_is_ip_address(host) ? GEN_IPADD : GEN_DNS;
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, type, host, 0);

    return name && sk_GENERAL_NAME_push(names, name);
}

static bool add_hosts(X509 *certificate, const char *name, const char *const *hosts)
{
    g_autoptr(GENERAL_NAMES) names = GENERAL_NAMES_new();
    bool added = add_host(names, name);

    for (; added && hosts && *hosts; hosts++)
        added = add_host(names, *hosts);
    return added && X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, 0) == 1;
}

static bool sign(X509 *certificate, const struct extension *extensions, X509 *issuer, EVP_PKEY *key)
{
    X509V3_CTX context = { 0 };

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (; extensions->nid; extensions++) {
        g_autoptr(X509_EXTENSION) extension =
            X509V3_EXT_conf_nid(NULL, &context, extensions->nid, extensions->value);

        if (!extension || !X509_add_ext(certificate, extension, -1))
            return false;
    }
    return X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_sign(certificate, key, EVP_sha256());
}

/* With no issuer, it makes an authority. */
static identity *make(const char *name, const char *const *hosts, X509 *issuer,
                      EVP_PKEY *issuer_key, GError **err)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) certificate = X509_new();
    bool made = describe(certificate, name, key);

    if (issuer)
        made = made && add_hosts(certificate, name, hosts) &&
               sign(certificate, member_extensions, issuer, issuer_key);
    else
        made = made && sign(certificate, authority_extensions, certificate, key);
    if (!made) {
        g_autofree char *what = g_strdup_printf("make a certificate for \"%s\"", name);

        fail_openssl(err, CODE_INVALID_ARGUMENT, what);
        return NULL;
    }
    identity *self = g_new(identity, 1);
    *self = (identity){ .ca = pem_write_certificate(issuer ? issuer : certificate),
                        .certificate = pem_write_certificate(certificate),
                        .key = pem_write_key(key),
                        .name = g_strdup(name) };
    return self;
}

identity *identity_new_authority(const char *name, GError **err)
{
    return make(name, NULL, NULL, NULL, err);
}

identity *identity_issue(const identity *authority, const char *name, const char *const *hosts,
                         GError **err)
{
    g_autoptr(X509) issuer = pem_read_certificate(authority->certificate, err);
    g_autoptr(EVP_PKEY) key = issuer ? pem_read_key(authority->key, err) : NULL;

    return key ? make(name, hosts, issuer, key, err) : NULL;
}
