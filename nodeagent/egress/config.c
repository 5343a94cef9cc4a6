#include "nodeagent/egress/config.h"

#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/egress/machines.h"
#include "nodeagent/network/gateway.h"

#define MACHINES_WAIT_MS 10000
#define WATCH_PAUSE_MS 200
/* So that a growing fleet is not sent its whole list for each node that joins. */
#define WATCH_PAUSE_MS_A_HOST 5
#define LOOK_AGAIN_MS 10000

static const char *const *schedulers;
static PbClusterNetwork *settings;
static PbMachines *machines; /* NULL until the scheduler has said */
static struct waitq machines_came;
static uint64_t wanted = 1, enforced;
static struct fiber_lock enforcing;
static char *shut_because;

void egress_config_start(const char *const *scheduler_urls)
{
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

/* Unlike nodes, these do not tell their own addresses. */
static GStrv list_named_hosts(void)
{
    g_autoptr(GStrvBuilder) hosts = g_strv_builder_new();

    for (size_t i = 0; i < egress_config()->n_machines; i++)
        g_strv_builder_add(hosts, egress_config()->machines[i]);
    for (const char *const *text = schedulers; *text; text++) {
        g_autoptr(GUri) url = g_uri_parse(*text, G_URI_FLAGS_NONE, NULL);

        if (url && g_uri_get_host(url))
            g_strv_builder_add(hosts, g_uri_get_host(url));
    }
    return g_strv_builder_end(hosts);
}

/* Gives the reason if some are unknown, since any address could then be the cluster's. */
static char *list_addresses(GPtrArray *shut)
{
    g_autoptr(PbMachines) nodes = pb_copy(machines);
    g_auto(GStrv) named = list_named_hosts();

    for (char **host = named; *host; host++)
        if (!machine_add_addresses(*host, shut))
            return g_strdup_printf("the node cannot resolve the cluster's machine %s, so nothing "
                                   "passes until an operator mends that name",
                                   *host);
    /* A node that has gone may take its name along, and that must not cut off the rest. */
    for (size_t i = 0; i < nodes->n_hosts; i++)
        machine_add_addresses(nodes->hosts[i], shut);
    return NULL;
}

static bool configure(GError **err)
{
    uint64_t version = wanted;
    g_autoptr(PbClusterNetwork) chosen = pb_copy(egress_config());
    g_autoptr(GPtrArray) shut = g_ptr_array_new_with_free_func(g_free);
    char *reason = list_addresses(shut);
    PbGatewayConfig config = PB_INIT(GatewayConfig);

    g_free(shut_because);
    shut_because = reason;
    if (reason) {
        log_error("%s", reason);
        config.shut_because = reason;
    }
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
        PbMachines *news = scheduler_ask(METHOD_WATCH_MACHINES, &known, NULL);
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

/* A name may begin to resolve, or move, as a load balancer's does. */
static void follow_names(void *unused)
{
    while (fiber_sleep(LOOK_AGAIN_MS, NULL)) {
        g_auto(GStrv) named = list_named_hosts();
        g_autoptr(GError) error = NULL;

        for (char **host = named; *host; host++)
            if (machine_look_up(*host))
                wanted++;
        if (machines && !catch_up(&error))
            log_warning("the gateway did not take the cluster's addresses: %s", error->message);
    }
}

static bool await_machines(GError **err)
{
    static fiber *watcher;
    g_auto(fiber_scope) limit = fiber_limit(MACHINES_WAIT_MS);

    if (!watcher) {
        watcher = fiber_go(watch_machines, NULL);
        fiber_go(follow_names, NULL);
    }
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

bool egress_config_check(GError **err)
{
    return !egress_config()->n_machines ||
           (egress_config_enforce(err) &&
            (!shut_because || fail(err, CODE_FAILED_PRECONDITION, "%s", shut_because)));
}
