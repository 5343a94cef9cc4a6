#include "scheduler/core/network/operator.h"

#include <openssl/err.h>
#include <openssl/pem.h>

#include "common/base/text.h"
#include "common/pki/pem.h"
#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/network/lists.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/tenants/tenant.h"

#define DOCUMENT_NAME "settings"
#define CAS_BYTES_MAX ((size_t)512 << 10)
#define PROXY_BYTES_MAX 2048
#define MIRRORS_MAX 64
#define CONNECTIONS_MAX 8192
#define BYTES_PER_SECOND_MIN 1024

static const struct seal_label proxy_label = { "", "network", "upstream_proxy" };
static const PbTenantNetwork no_bounds = PB_INIT(TenantNetwork);

static const PbClusterNetworkRecord *cluster_record(const core *c)
{
    static const PbClusterNetworkRecord none = PB_INIT(ClusterNetworkRecord);
    const PbDocument *found = document_find(c, "", PB_DOCUMENT_CLUSTER_NETWORK, DOCUMENT_NAME);

    return found ? found->cluster_network : &none;
}

const PbClusterNetwork *cluster_network(const core *c)
{
    static const PbClusterNetwork none = PB_INIT(ClusterNetwork);

    return cluster_record(c)->network ?: &none;
}

const PbTenantNetwork *tenant_network(const core *c, const struct tenant *tenant)
{
    const PbDocument *found =
        document_find(c, tenant->name, PB_DOCUMENT_TENANT_NETWORK, DOCUMENT_NAME);

    return found ? found->tenant_network : NULL;
}

/* If the seal does not open, traffic still goes to the proxy, which refuses it. */
PbClusterNetwork *cluster_network_unsealed(const core *c)
{
    ProtobufCBinaryData sealed = cluster_record(c)->sealed_proxy;
    PbClusterNetwork network = *cluster_network(c);
    g_autoptr(secret_text) proxy =
        sealed.len ? unseal(&c->sealing_key, &proxy_label, sealed.data, sealed.len, NULL) : NULL;

    network.upstream_proxy = proxy ?: network.upstream_proxy;
    return pb_copy(&network);
}

static void replace_text(char **field, char *text)
{
    if (*field != protobuf_c_empty_string)
        g_free(*field);
    *field = text;
}

/* Keeps only the certificates, so that a key in the same file goes no further. */
static bool tidy_cas(PbClusterNetwork *network, GError **err)
{
    const char *text = network->extra_cas;

    if (!*text)
        return true;
    if (strlen(text) > CAS_BYTES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "extra_cas: they are over %zu KiB; give only your own authorities",
                    CAS_BYTES_MAX >> 10);
    g_autoptr(BIO) in = BIO_new_mem_buf(text + (g_str_has_prefix(text, BOM) ? strlen(BOM) : 0), -1);
    g_autoptr(BIO) out = BIO_new(BIO_s_mem());

    for (X509 *next; (next = PEM_read_bio_X509(in, NULL, NULL, "")); X509_free(next))
        PEM_write_bio_X509(out, next);
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE || !BIO_pending(out))
        return fail_openssl(err, CODE_INVALID_ARGUMENT, "extra_cas: give certificates in PEM");
    ERR_clear_error();
    replace_text(&network->extra_cas, pem_text(out));
    return true;
}

/* Takes the password out of the URL. *sealed is the whole of it, or NULL if it has none. */
static bool tidy_proxy(const core *c, PbClusterNetwork *network, GBytes **sealed, GError **err)
{
    const char *text = network->upstream_proxy;

    if (!*text)
        return true;
    g_autoptr(GUri) url = g_uri_parse(text, G_URI_FLAGS_HAS_PASSWORD | G_URI_FLAGS_ENCODED, NULL);
    if (!url || strlen(text) > PROXY_BYTES_MAX || !g_str_equal(g_uri_get_scheme(url), "http") ||
        !g_uri_get_host(url) || !*g_uri_get_host(url) || g_uri_get_port(url) <= 0 ||
        strlen(g_uri_get_path(url)) > 1 || g_uri_get_query(url) || g_uri_get_fragment(url))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "upstream_proxy: write it as http://[USER:PASSWORD@]HOST:PORT, with any odd "
                    "character of the password as %%XX");
    if (g_uri_get_password(url)) {
        uint8_t nonce[SEAL_NONCE_SIZE];

        c->random_bytes(nonce, sizeof nonce);
        *sealed = seal(&c->sealing_key, &proxy_label, text, nonce);
    }
    replace_text(&network->upstream_proxy, g_uri_to_string_partial(url, G_URI_HIDE_PASSWORD));
    return true;
}

static bool check_mirrors(const PbClusterNetwork *network, GError **err)
{
    if (network->n_mirrors > MIRRORS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "mirrors: give up to %d", MIRRORS_MAX);
    for (size_t i = 0; i < network->n_mirrors; i++)
        if (!mirror_check(network->mirrors[i], err))
            return false;
    return true;
}

bool handle_get_cluster_network(core *c, call *from, const PbGetClusterNetworkRequest *request,
                                GError **err)
{
    return call_reply(c, from, cluster_network(c));
}

bool handle_update_cluster_network(core *c, call *from,
                                   const PbUpdateClusterNetworkRequest *request, GError **err)
{
    PbClusterNetworkRecord record = PB_INIT(ClusterNetworkRecord);
    g_autoptr(PbClusterNetwork) old = cluster_network_unsealed(c);
    g_autoptr(PbClusterNetwork) network =
        message_patch(old, request->network, WORDS_OF(request, clear), err);
    g_autoptr(GBytes) sealed = NULL;

    if (!network || !LIST_TIDY(network, dns, LIST_OF_SERVERS, err) ||
        !LIST_TIDY(network, reachable, LIST_OF_RANGES, err) ||
        !LIST_TIDY(network, machines, LIST_OF_HOSTS, err) || !check_mirrors(network, err) ||
        !tidy_cas(network, err) || !tidy_proxy(c, network, &sealed, err) || !check_store(c, err))
        return false;
    if (fleet_is_gathering(c))
        return call_wait(&c->later, from);
    network->pending_nodes = 0;
    record.network = network;
    if (sealed)
        record.sealed_proxy.data = (uint8_t *)g_bytes_get_data(sealed, &record.sealed_proxy.len);
    store_document(c, DOCUMENT("", DOCUMENT_NAME, CLUSTER_NETWORK, cluster_network, &record));
    egress_restate_everywhere(c, from);
    network->pending_nodes = c->nodes_in[PB_NODE_STATE_UNREACHABLE];
    return reply_when_stored(c, from, network);
}

bool handle_get_tenant_network(core *c, call *from, const PbGetTenantNetworkRequest *request,
                               GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);

    return tenant && call_reply(c, from, tenant_network(c, tenant));
}

static bool tidy_bounds(PbTenantNetwork *bounds, GError **err)
{
    PbCeiling *ceiling = bounds->ceiling;

    bounds->pending_sandboxes = 0;
    if (bounds->connections > CONNECTIONS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "connections: %u is too many; give up to %d",
                    bounds->connections, CONNECTIONS_MAX);
    if (bounds->bytes_per_second && bounds->bytes_per_second < BYTES_PER_SECOND_MIN)
        return fail(err, CODE_INVALID_ARGUMENT, "bytes_per_second: give at least %d",
                    BYTES_PER_SECOND_MIN);
    return LIST_TIDY(bounds, reachable, LIST_OF_RANGES, err) &&
           (!ceiling ||
            list_tidy("ceiling", LIST_OF_ENTRIES, ceiling->allow, &ceiling->n_allow, err));
}

bool handle_update_tenant_network(core *c, call *from, const PbUpdateTenantNetworkRequest *request,
                                  GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);

    if (!tenant || !tenant_check_living(tenant, err))
        return false;
    g_autoptr(PbTenantNetwork) bounds = message_patch(
        tenant_network(c, tenant) ?: &no_bounds, request->network, WORDS_OF(request, clear), err);
    if (!bounds || !tidy_bounds(bounds, err) || !check_store(c, err))
        return false;
    if (fleet_is_gathering(c))
        return call_wait(&c->later, from);

    const PbDocument *document =
        DOCUMENT(tenant->name, DOCUMENT_NAME, TENANT_NETWORK, tenant_network, bounds);
    (protobuf_c_message_get_packed_size(&bounds->base) ? store_document : erase_document)(c,
                                                                                          document);
    bounds->pending_sandboxes = egress_resend(c, tenant, NULL, NULL, from);
    return reply_when_stored(c, from, bounds);
}
