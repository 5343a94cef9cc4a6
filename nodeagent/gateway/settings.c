#include "nodeagent/gateway/settings.h"

#include <arpa/inet.h>

#include "nodeagent/gateway/intercept/intercept.h"
#include "nodeagent/gateway/resolver.h"
#include "nodeagent/network/layout.h"

struct gateway_settings settings;

bool ipv4_parse(const char *text, uint32_t *address)
{
    struct in_addr parsed;

    if (inet_pton(AF_INET, text, &parsed) != 1)
        return false;
    *address = ntohl(parsed.s_addr);
    return true;
}

char *ipv4_format(uint32_t address)
{
    char text[INET_ADDRSTRLEN];

    return g_strdup(inet_ntop(AF_INET, &(uint32_t){ htonl(address) }, text, sizeof text));
}

/* The URL may hold a password, so no error repeats it. */
static bool read_proxy(const char *url, GError **err)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_HAS_PASSWORD, NULL);

    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri) ||
        !*g_uri_get_host(uri))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the upstream proxy is not http://[USER:PASSWORD@]HOST:PORT");
    settings.proxy.host = g_strdup(g_uri_get_host(uri));
    settings.proxy.port = g_uri_get_port(uri) < 0 ? HTTP_PORT : g_uri_get_port(uri);
    if (g_uri_get_user(uri)) {
        g_autofree char *pair =
            g_strconcat(g_uri_get_user(uri), ":", g_uri_get_password(uri), NULL);

        settings.proxy.credentials = g_base64_encode((const guchar *)pair, strlen(pair));
    }
    return true;
}

bool settings_change(const PbGatewayConfig *config, GError **err)
{
    g_clear_pointer(&settings.cluster, g_hash_table_unref);
    g_free(settings.shut_because);
    g_free(settings.proxy.host);
    g_free(settings.proxy.credentials);
    settings = (struct gateway_settings){
        .shut_because = *config->shut_because ? g_strdup(config->shut_because) : NULL,
        .cluster = g_hash_table_new(NULL, NULL),
        .proxy.resolves = *config->upstream_proxy && config->proxy_resolves,
    };
    for (size_t i = 0; i < config->n_cluster_addresses; i++) {
        uint32_t address;

        if (ipv4_parse(config->cluster_addresses[i], &address))
            g_hash_table_add(settings.cluster, GUINT_TO_POINTER(address));
    }
    settings.given = (!*config->upstream_proxy || read_proxy(config->upstream_proxy, err)) &&
                     resolver_use(config->dns, config->n_dns, err) &&
                     intercept_trust(config->extra_cas, err);
    return settings.given;
}
