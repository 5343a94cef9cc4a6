/* cluster network and tenant network: each shows its settings, having changed those given. */
#include "api/cli/network/operator.h"

#include "api/cli/base/values.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/network.h"
#include "common/network/entry.h"

/* As the only value of an option, it unsets the setting. */
#define UNSET "none"

static struct {
    char **dns, **reachable, **mirrors, **machines, **ca_files, **ceiling;
    char *proxy, *resolver, *connections, *bandwidth;
} given;

const GOptionEntry local_network_options[] = {
    OPTION_LIST("dns", &given.dns, "ADDRESS[:PORT]",
                "Resolve sandboxes' names there (the host's own); \"none\" clears"),
    OPTION_LIST("reachable", &given.reachable, "CIDR[:PORT]",
                "Let all tenants' policies reach this private range; \"none\" clears"),
    { 0 },
};

static const GOptionEntry cluster_options[] = {
    OPTION_TEXT("upstream-proxy", &given.proxy, "URL",
                "Send their TCP through http://[USER:PASSWORD@]HOST:PORT"),
    OPTION_TEXT("resolve-at", &given.resolver, "node|proxy",
                "Who resolves the names that go through it (node)"),
    OPTION_LIST("extra-ca", &given.ca_files, "FILE", "Trust these PEM certificates too"),
    OPTION_LIST("mirror", &given.mirrors, "BUNDLE=URL", "Let this stand for the bundle's registry"),
    OPTION_LIST("machine", &given.machines, "HOST",
                "Keep this shut, as the nodes and schedulers are"),
    { 0 },
};

static const GOptionEntry tenant_options[] = {
    OPTION_LIST("ceiling", &given.ceiling, "ENTRY",
                "The most that its sandboxes may reach, or \"nothing\""),
    OPTION_LIST("reachable", &given.reachable, "CIDR[:PORT]",
                "Let their policies reach this private range"),
    OPTION_TEXT("connections", &given.connections, "N", "How many each may have open (1024)"),
    OPTION_TEXT("bandwidth", &given.bandwidth, "SIZE", "How much each may move in a second (119M)"),
    { 0 },
};

static bool is_only(char *const *words, const char *word)
{
    return words && g_str_equal(words[0], word) && !words[1];
}

/* Each of these gives what was typed, or NULL if that unsets the field. */

static char **list_unless_unset(char **words, const char *field, GPtrArray *clear)
{
    if (!is_only(words, UNSET))
        return words;
    g_ptr_array_add(clear, (char *)field);
    return NULL;
}

static char *text_unless_unset(char *text, const char *field, GPtrArray *clear)
{
    return text && list_unless_unset((char *[]){ text, NULL }, field, clear) ? text : NULL;
}

static char *read_files(char **paths, GError **err)
{
    g_autoptr(GString) all = g_string_new(NULL);

    for (; paths && *paths; paths++) {
        g_autofree char *text = NULL;

        if (!g_file_get_contents(*paths, &text, NULL, err)) {
            fail_within(err, "--extra-ca: ");
            return NULL;
        }
        const char *first = strstr(text, "-----BEGIN");
        if (!first) {
            fail(err, CODE_INVALID_ARGUMENT,
                 "--extra-ca: %s is not in PEM; convert it with `openssl x509 -inform der`",
                 *paths);
            return NULL;
        }
        g_autofree char *valid = g_utf8_make_valid(first, -1);
        g_string_append_printf(all, "%s\n", valid);
    }
    return g_string_free(g_steal_pointer(&all), FALSE);
}

static bool read_mirrors(char **words, GPtrArray *mirrors, GError **err)
{
    for (; words && *words; words++) {
        g_auto(GStrv) parts = g_strsplit(*words, "=", 2);
        PbMirror mirror = PB_INIT(Mirror);

        if (!parts[0] || !parts[1])
            return fail(
                err, CODE_INVALID_ARGUMENT,
                "--mirror: write BUNDLE=URL, such as pypi=https://mirror.example.com/simple");
        mirror.bundle = parts[0];
        mirror.url = parts[1];
        g_ptr_array_add(mirrors, pb_copy(&mirror));
    }
    return true;
}

static bool read_proxy(PbClusterNetwork *network, GPtrArray *clear, GError **err)
{
    network->proxy_resolves = !g_strcmp0(given.resolver, "proxy");
    if (!g_strcmp0(given.resolver, "node"))
        g_ptr_array_add(clear, "proxy_resolves");
    else if (given.resolver && !network->proxy_resolves)
        return fail(err, CODE_INVALID_ARGUMENT, "--resolve-at: write node or proxy");
    return parse_text("--upstream-proxy", text_unless_unset(given.proxy, "upstream_proxy", clear),
                      &network->upstream_proxy, err);
}

/* Gives the settings as they are afterwards. */
static PbClusterNetwork *change_cluster(client *api, GError **err)
{
    PbUpdateClusterNetworkRequest request = PB_INIT(UpdateClusterNetworkRequest);
    PbClusterNetwork network = PB_INIT(ClusterNetwork);
    g_autoptr(GPtrArray) clear = g_ptr_array_new();
    g_autoptr(GPtrArray) mirrors = g_ptr_array_new_with_free_func(pb_free);
    char **dns = list_unless_unset(given.dns, "dns", clear);
    char **reachable = list_unless_unset(given.reachable, "reachable", clear);
    char **machines = list_unless_unset(given.machines, "machines", clear);
    g_autofree char *cas = read_files(list_unless_unset(given.ca_files, "extra_cas", clear), err);

    if (!cas || !read_proxy(&network, clear, err) ||
        !read_mirrors(list_unless_unset(given.mirrors, "mirrors", clear), mirrors, err))
        return NULL;
    WORDS_LEND(&network, dns, dns);
    WORDS_LEND(&network, reachable, reachable);
    WORDS_LEND(&network, machines, machines);
    network.extra_cas = cas;
    network.mirrors = (PbMirror **)mirrors->pdata;
    network.n_mirrors = mirrors->len;
    request.network = &network;
    request.clear = (char **)clear->pdata;
    request.n_clear = clear->len;
    if (clear->len || protobuf_c_message_get_packed_size(&network.base))
        return client_call(api, METHOD_UPDATE_CLUSTER_NETWORK, &request, err);
    return client_call(api, METHOD_GET_CLUSTER_NETWORK,
                       &(PbGetClusterNetworkRequest)PB_INIT(GetClusterNetworkRequest), err);
}

static bool check_addresses(const char *option, char **words, GError **err)
{
    if (is_only(words, UNSET))
        return true;
    for (struct net_entry entry; words && *words; words++) {
        if (!entry_parse(*words, &entry, err))
            return fail_within(err, "%s: ", option);
        if (*entry.name)
            return fail(err, CODE_INVALID_ARGUMENT, "%s: %s is a name; give an address", option,
                        *words);
    }
    return true;
}

bool local_network_check(GError **err)
{
    return check_addresses("--dns", given.dns, err) &&
           check_addresses("--reachable", given.reachable, err);
}

bool local_network_apply(client *api, GError **err)
{
    if (!given.dns && !given.reachable)
        return true;
    g_autoptr(PbClusterNetwork) network = change_cluster(api, err);
    return network != NULL;
}

static void describe_each_or(table *rows, const char *label, char **values, size_t count,
                             const char *unset)
{
    describe_each(rows, label, count ? values : (char **)&unset, MAX(count, 1));
}

static void add_cluster_network(table *rows, const void *message)
{
    const PbClusterNetwork *network = message;
    g_auto(GStrv) between_cas = g_strsplit(network->extra_cas, "-----BEGIN", -1);

    describe_each_or(rows, "DNS:", network->dns, network->n_dns, "each node's own");
    describe_each_or(rows, "Reachable:", network->reachable, network->n_reachable, "-");
    table_add(rows, "Upstream proxy:", or_dash(network->upstream_proxy), NULL);
    if (*network->upstream_proxy)
        table_add(rows, "Resolve at:", network->proxy_resolves ? "proxy" : "node", NULL);
    table_add(rows, "Extra CAs:", cell("%u", MAX(g_strv_length(between_cas), 1) - 1), NULL);
    for (size_t i = 0; i < network->n_mirrors; i++)
        table_add(rows, i ? "" : "Mirrors:",
                  cell("%s=%s", network->mirrors[i]->bundle, network->mirrors[i]->url), NULL);
    describe_each(rows, "Machines:", network->machines, network->n_machines);
}

static bool cluster_network(struct invocation *call, GError **err)
{
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbClusterNetwork) network = api ? change_cluster(api, err) : NULL;

    if (!network)
        return false;
    if (network->pending_nodes)
        say("%u of the nodes cannot be reached, and will follow once they are back",
            network->pending_nodes);
    print_one(call->json, &(struct view){ NULL, add_cluster_network }, network);
    return true;
}

const struct command cluster_network_command = {
    .name = "network",
    .summary = "Show or change what holds for all sandboxes' networks; \"none\" clears a setting",
    .usage = "[OPTIONS]",
    .example = "paddock cluster network --mirror pypi=https://mirror.example.com/simple",
    .options = { local_network_options, cluster_options },
    .run = cluster_network,
};

static void add_tenant_network(table *rows, const void *message)
{
    const PbTenantNetwork *network = message;

    if (!network->ceiling)
        table_add(rows, "Ceiling:", "-", NULL);
    describe_ceiling(rows, network->ceiling);
    describe_each_or(rows, "Reachable:", network->reachable, network->n_reachable, "-");
    describe_traffic_limits(rows, network->connections, network->bytes_per_second);
}

static bool read_bounds(PbTenantNetwork *network, PbCeiling *ceiling, GPtrArray *clear,
                        GError **err)
{
    char **entries = list_unless_unset(given.ceiling, "ceiling", clear);
    char **reachable = list_unless_unset(given.reachable, "reachable", clear);
    uint64_t connections = 0;
    uint32_t mib = 0;

    if (!parse_count("--connections", text_unless_unset(given.connections, "connections", clear), 1,
                     UINT32_MAX, &connections, err) ||
        !parse_size("--bandwidth", text_unless_unset(given.bandwidth, "bytes_per_second", clear),
                    &mib, err))
        return false;
    if (!is_only(entries, "nothing"))
        WORDS_LEND(ceiling, allow, entries);
    network->ceiling = entries ? ceiling : NULL;
    WORDS_LEND(network, reachable, reachable);
    network->connections = (uint32_t)connections;
    network->bytes_per_second = (uint64_t)mib << 20;
    return true;
}

static bool tenant_network(struct invocation *call, GError **err)
{
    PbUpdateTenantNetworkRequest change = PB_INIT(UpdateTenantNetworkRequest);
    PbGetTenantNetworkRequest question = PB_INIT(GetTenantNetworkRequest);
    PbTenantNetwork wanted = PB_INIT(TenantNetwork);
    PbCeiling ceiling = PB_INIT(Ceiling);
    g_autoptr(GPtrArray) clear = g_ptr_array_new();

    if (!read_bounds(&wanted, &ceiling, clear, err))
        return false;
    bool changing = clear->len || protobuf_c_message_get_packed_size(&wanted.base);
    if ((changing || call->operand) && !(change.tenant = command_operand(call, "tenant", err)))
        return false;
    question.tenant = change.tenant;
    change.network = &wanted;
    change.clear = (char **)clear->pdata;
    change.n_clear = clear->len;

    g_autoptr(PbTenantNetwork) network =
        changing ? client_call_once(METHOD_UPDATE_TENANT_NETWORK, &change, err)
                 : client_call_once(METHOD_GET_TENANT_NETWORK, &question, err);
    if (!network)
        return false;
    say_pending(network->pending_sandboxes);
    print_one(call->json, &(struct view){ NULL, add_tenant_network }, network);
    return true;
}

const struct command tenant_network_command = {
    .name = "network",
    .summary = "Show or change the bounds on a tenant's sandboxes' networks; \"none\" clears one",
    .usage = "[TENANT] [OPTIONS]",
    .example = "paddock tenant network acme --ceiling pypi --ceiling '*.example.com'",
    .options = { tenant_options },
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = tenant_network,
};
