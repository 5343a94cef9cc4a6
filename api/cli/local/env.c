/* env: a cluster's address and key, for other clients. */
#include <string.h>

#include "api/cli/base/print.h"
#include "api/cli/client/endpoint.h"
#include "api/cli/options/command.h"
#include "common/json/json.h"
#include "common/pki/token.h"

static gboolean for_e2b;

static json_t *own_variables(GError **err)
{
    g_autoptr(endpoint) local = endpoint_local(err);

    return local ? json_pack("{ss ss}", "PADDOCK_URL", local->url, "PADDOCK_TOKEN", local->token)
                 : NULL;
}

/* What follows PORT-ID in a sandbox's host name. Every name under localhost is this machine. */
static char *domain_of(const char *url, GError **err)
{
    g_autofree char *host = NULL;
    int port;

    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, &port, NULL)) {
        fail(err, CODE_INVALID_ARGUMENT, "the cluster's URL is not valid; give http://HOST:PORT");
        return NULL;
    }
    const char *name =
        g_str_equal(host, "127.0.0.1") || g_str_equal(host, "::1") ? "localhost" : host;

    return port < 0 ? g_strdup(name) : g_strdup_printf("%s:%d", name, port);
}

/* Each is set, because whatever is not would lead to E2B's own servers. */
static json_t *e2b_variables(GError **err)
{
    g_autoptr(endpoint) chosen = endpoint_find(err);
    g_autofree char *domain = chosen ? domain_of(chosen->url, err) : NULL;

    if (!domain)
        return NULL;
    g_autofree char *key = secret_for_e2b(chosen->token);
    g_autofree char *url =
        g_strndup(chosen->url, strlen(chosen->url) - g_str_has_suffix(chosen->url, "/"));

    return json_pack("{ss ss ss ss ss}", "E2B_API_URL", url, "E2B_SANDBOX_URL", url, "E2B_API_KEY",
                     key, "E2B_DOMAIN", domain, "E2B_DEBUG", "false");
}

static bool env(struct invocation *call, GError **err)
{
    g_autoptr(json_t) variables = for_e2b ? e2b_variables(err) : own_variables(err);
    const char *name;
    const json_t *value;

    if (!variables)
        return *err ? false
                    : fail(err, CODE_INVALID_ARGUMENT, "the cluster's URL or key is not text");
    if (call->json) {
        print_json(g_steal_pointer(&variables));
        return true;
    }
    json_object_foreach(variables, name, value)
    {
        g_autofree char *quoted = g_shell_quote(json_string_value(value));

        print_line("export %s=%s", name, quoted);
    }
    return true;
}

static const GOptionEntry options[] = {
    OPTION_FLAG("e2b", &for_e2b, "Print what points E2B's SDKs at the cluster that you use"),
    { 0 },
};

const struct command env_command = {
    .name = "env",
    .summary = "Print export lines with the local cluster's URL and key",
    .usage = "[OPTIONS]",
    .example = "eval \"$(paddock env)\"",
    .options = { options },
    .no_cluster = true,
    .run = env,
};
