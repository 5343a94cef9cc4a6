/* Making certificates. */
#include <openssl/pem.h>

#include "common/base/random.h"
#include "common/pki/certificate.h"
#include "common/pki/pem.h"

#define CURVE "prime256v1"
#define AUTHORITY_HOURS (20.0 * 8760)
#define NODE_NAME_MAX (ub_common_name - strlen(NODE_IDENTITY_SUFFIX))

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_REQ, X509_REQ_free)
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

static bool describe(X509 *certificate, const char *name, EVP_PKEY *key, double hours)
{
    long seconds = (long)(MIN(hours, AUTHORITY_HOURS) * 3600);
    uint64_t serial;

    random_bytes(&serial, sizeof serial);
    return key && X509_set_version(certificate, X509_VERSION_3) &&
           ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), 0, -BACKDATED_SECONDS, NULL) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), 0, seconds, NULL) &&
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

static GENERAL_NAMES *list_hosts(const char *name, const char *const *hosts)
{
    g_autoptr(GENERAL_NAMES) names = GENERAL_NAMES_new();
    bool added = add_host(names, name);

    for (; added && hosts && *hosts; hosts++)
        added = add_host(names, *hosts);
    return added ? g_steal_pointer(&names) : NULL;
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

static char *refuse(const char *name, GError **err)
{
    g_autofree char *what = g_strdup_printf("make a certificate for \"%s\"", name);

    fail_openssl(err, CODE_INVALID_ARGUMENT, what);
    return NULL;
}

/* Takes the hosts. */
static char *certify(const identity *authority, const char *name, GENERAL_NAMES *taken,
                     EVP_PKEY *key, double hours, GError **err)
{
    g_autoptr(GENERAL_NAMES) hosts = taken;
    g_autoptr(X509) issuer = pem_read_certificate(authority->certificate, err);
    g_autoptr(EVP_PKEY) issuer_key = issuer ? pem_read_key(authority->key, err) : NULL;
    g_autoptr(X509) certificate = X509_new();

    if (!issuer_key)
        return NULL;
    if (!hosts || !describe(certificate, name, key, hours) ||
        X509_add1_ext_i2d(certificate, NID_subject_alt_name, hosts, 0, 0) != 1 ||
        !sign(certificate, member_extensions, issuer, issuer_key))
        return refuse(name, err);
    return pem_write_certificate(certificate);
}

static identity *identity_of(const char *ca, const char *certificate, EVP_PKEY *key,
                             const char *name)
{
    identity self = { g_strdup(ca), g_strdup(certificate), pem_write_key(key), g_strdup(name) };

    return g_memdup2(&self, sizeof self);
}

identity *identity_new_authority(const char *name, GError **err)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen(CURVE);
    g_autoptr(X509) certificate = X509_new();
    g_autofree char *text = describe(certificate, name, key, AUTHORITY_HOURS) &&
                                    sign(certificate, authority_extensions, certificate, key)
                                ? pem_write_certificate(certificate)
                                : refuse(name, err);

    return text ? identity_of(text, text, key, name) : NULL;
}

identity *identity_issue(const identity *authority, const char *name, const char *const *hosts,
                         GError **err)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen(CURVE);
    g_autofree char *text =
        certify(authority, name, list_hosts(name, hosts), key, AUTHORITY_HOURS, err);

    return text ? identity_of(authority->certificate, text, key, name) : NULL;
}

char *key_new(void)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen(CURVE);

    return pem_write_key(key);
}

char *request_new(const char *key, GError **err)
{
    g_autoptr(EVP_PKEY) pair = pem_read_key(key, err);
    g_autoptr(X509_REQ) request = X509_REQ_new();
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());

    if (!pair)
        return NULL;
    if (X509_REQ_set_pubkey(request, pair) && X509_REQ_sign(request, pair, EVP_sha256()) &&
        PEM_write_bio_X509_REQ(out, request))
        return pem_text(out);
    fail_openssl(err, CODE_INVALID_ARGUMENT, "make a signing request");
    return NULL;
}

char *certificate_grant(const identity *authority, const char *request, const char *name,
                        double hours, GError **err)
{
    g_autoptr(BIO) in = BIO_new_mem_buf(request, -1);
    g_autoptr(X509_REQ) parsed = PEM_read_bio_X509_REQ(in, NULL, NULL, "");
    EVP_PKEY *key = parsed ? X509_REQ_get0_pubkey(parsed) : NULL;
    char curve[sizeof CURVE] = "";

    if (key && EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) &&
        g_str_equal(curve, CURVE) && X509_REQ_verify(parsed, key) == 1)
        return certify(authority, name, list_hosts(name, NULL), key, hours, err);
    fail_openssl(err, CODE_INVALID_ARGUMENT, "not a PEM signing request, signed by a P-256 key");
    return NULL;
}

char *certificate_renew(const identity *authority, const char *certificate, double hours,
                        GError **err)
{
    g_autoptr(X509) old = pem_read_certificate(certificate, err);
    g_autofree char *name = old ? certificate_name(old, err) : NULL;

    if (!name)
        return NULL;
    return certify(authority, name, X509_get_ext_d2i(old, NID_subject_alt_name, NULL, NULL),
                   X509_get0_pubkey(old), hours, err);
}

char *certificate_fingerprint(const char *certificate, GError **err)
{
    g_autoptr(X509) parsed = pem_read_certificate(certificate, err);

    return parsed ? key_fingerprint(parsed) : NULL;
}

bool node_name_check(const char *name, GError **err)
{
    size_t size = strlen(name);

    return (size && size <= NODE_NAME_MAX && g_ascii_isalnum(*name) &&
            g_ascii_isalnum(name[size - 1]) &&
            strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == size) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "\"%.100s\" cannot name a node: use up to %zu of a-z and 0-9, with hyphens between",
                name, NODE_NAME_MAX);
}
