#include "nodeagent/egress/config.h"

#include <arpa/inet.h>

#include "common/daemon/log.h"
#include "common/http/address.h"
#include "common/loop/fiber.h"
#include "nodeagent/network/gateway.h"

#define MACHINES_WAIT_MS 10000
#define WATCH_PAUSE_MS 200
/* So that a growing fleet is not sent its whole list for each node that joins. */
#define WATCH_PAUSE_MS_A_HOST 5

static struct uplink *scheduler_link;
static const char *const *schedulers;
static PbClusterNetwork *settings;
static PbMachines *machines; /* NULL until the scheduler has said */
static struct waitq machines_came;
static uint64_t wanted = 1, enforced;
static struct fiber_lock enforcing;

void egress_config_start(struct uplink *scheduler, const char *const *scheduler_urls)
{
    scheduler_link = scheduler;
    schedulers = scheduler_urls;
}

const PbClusterNetwork *egress_config(void)
{
    static const PbClusterNetwork none = PB_INIT(ClusterNetwork);

    return settings ?: &none;
}

bool egress_config_take(const PbClusterNetwork *news)
{
    if (pb_equal(news, egress_config()))
        return false;
    pb_free(settings);
    settings = pb_copy(news);
    wanted++;
    return true;
}

static GStrv list_hosts(void)
{
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();

    for (size_t i = 0; i < machines->n_hosts; i++)
        g_strv_builder_add(hosts, machines->hosts[i]);
    for (size_t i = 0; i < egress_config()->n_machines; i++)
        g_strv_builder_add(hosts, egress_config()->machines[i]);
    for (const char *const *text = schedulers; *text; text++) {
        g_autoptr(GUri) url = g_uri_parse(*text, G_URI_FLAGS_NONE, NULL);

        if (url && g_uri_get_host(url))
            g_strv_builder_add(hosts, g_uri_get_host(url));
    }
    return g_strv_builder_end(hosts);
}

/* A name keeps its addresses once it is known, so that a failing resolver opens nothing. */
static const char *const *addresses_of(const char *host)
{
    static GHashTable *known;
    g_autoptr(GError) error = NULL;

    known = known ?: g_hash_table_new(g_str_hash, g_str_equal);
    if (g_hash_table_contains(known, host))
        return g_hash_table_lookup(known, host);

    g_autoptr(addresses) found = *host == '[' ? NULL : address_resolve(host, 0, &error);
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    if (error) {
        log_warning("the cluster's machine %s is not shut to sandboxes by its address: %s", host,
                    error->message);
        return NULL;
    }
    for (const addresses *each = found; each; each = each->ai_next)
        if (each->ai_family == AF_INET)
            g_strv_builder_add(texts, inet_ntoa(((struct sockaddr_in *)each->ai_addr)->sin_addr));
    g_hash_table_insert(known, g_strdup(host), g_strv_builder_end(texts));
    return g_hash_table_lookup(known, host);
}

static bool configure(GError **err)
{
    uint64_t version = wanted;
    g_autoptr(PbClusterNetwork) chosen = pb_copy(egress_config());
    g_auto(GStrv) hosts = list_hosts();
    g_autoptr(GPtrArray) shut = g_ptr_array_new();
    PbGatewayConfig config = PB_INIT(GatewayConfig);

    for (char **host = hosts; *host; host++)
        for (const char *const *address = addresses_of(*host); address && *address; address++)
            g_ptr_array_add(shut, (char *)*address);
    config.dns = chosen->dns;
    config.n_dns = chosen->n_dns;
    config.upstream_proxy = chosen->upstream_proxy;
    config.proxy_resolves = chosen->proxy_resolves;
    config.extra_cas = chosen->extra_cas;
    config.cluster_addresses = (char **)shut->pdata;
    config.n_cluster_addresses = shut->len;
    if (!gateway_configure(&config, err))
        return false;
    enforced = version;
    return true;
}

static bool catch_up(GError **err)
{
    if (!fiber_lock(&enforcing, err))
        return false;
    bool ok = enforced == wanted || configure(err);
    fiber_unlock(&enforcing);
    return ok;
}

static void watch_machines(void *unused)
{
    for (;;) {
        PbMachines known = PB_INIT(Machines);
        g_autoptr(GError) error = NULL;

        known.digest = machines ? machines->digest : 0;
        PbMachines *news =
            uplink_call_pb(scheduler_link, METHOD_WATCH_MACHINES, NULL, &known, NULL);
        size_t count = news ? news->n_hosts : 0;
        if (news) {
            pb_free(machines);
            machines = news;
            wanted++;
            waitq_wake(&machines_came);
        }
        if (news && !catch_up(&error))
            log_warning("the gateway did not take the cluster's addresses: %s", error->message);
        fiber_sleep(WATCH_PAUSE_MS + WATCH_PAUSE_MS_A_HOST * (int64_t)count, NULL);
    }
}

static bool await_machines(GError **err)
{
    static fiber *watcher;
    g_auto(fiber_scope) limit = fiber_limit(MACHINES_WAIT_MS);

    watcher = watcher ?: fiber_go(watch_machines, NULL);
    while (!machines)
        if (!waitq_wait(&machines_came, NULL))
            return fail(err, CODE_UNAVAILABLE,
                        "the node opens no network until it has heard from a scheduler; try again");
    return true;
}

bool egress_config_enforce(GError **err)
{
    return await_machines(err) && catch_up(err);
}
