#include "api/cli/local/configs.h"

#include <unistd.h>

#include "api/cli/local/home.h"
#include "common/json/json.h"

#define FIRST_TENANT "default"
#define UNPRIVILEGED_USER "nobody"
/* The part of the host's memory that the nodes leave to everything else, unless told. */
#define HOST_SHARE_DIVISOR 8

char *loopback_address(const char *scheme, uint16_t port)
{
    return g_strdup_printf("%s%s127.0.0.1:%u", scheme, *scheme ? "://" : "", port);
}

static json_t *etcd_security(void)
{
    g_autofree char *folder = home_path("identities/etcd");

    return json_pack("{ss+ ss+ ss+ sb}", "cert-file", folder, "/tls.crt", "key-file", folder,
                     "/tls.key", "trusted-ca-file", folder, "/ca.crt", "client-cert-auth", true);
}

/* etcd reads YAML, of which JSON is a part. */
char *config_for_etcd(const plan *wanted)
{
    g_autofree char *data = home_path("etcd");
    g_autofree char *clients = loopback_address("https", wanted->ports[PORT_ETCD]);
    g_autofree char *peers = loopback_address("https", wanted->ports[PORT_ETCD_PEER]);
    g_autoptr(json_t) config = json_object();
    const struct {
        const char *key;
        json_t *value;
    } settings[] = {
        { "name", json_string("local") },
        { "data-dir", json_string(data) },
        { "listen-client-urls", json_string(clients) },
        { "advertise-client-urls", json_string(clients) },
        { "listen-peer-urls", json_string(peers) },
        { "initial-advertise-peer-urls", json_string(peers) },
        { "initial-cluster", json_sprintf("local=%s", peers) },
        { "client-transport-security", etcd_security() },
        { "peer-transport-security", etcd_security() },
        /* It is on by default only when there is no config file. */
        { "enable-grpc-gateway", json_true() },
        /* A lone member waits out one election before it serves. */
        { "heartbeat-interval", json_integer(20) },
        { "election-timeout", json_integer(100) },
        { "auto-compaction-mode", json_string("periodic") },
        { "auto-compaction-retention", json_string("1h") },
        { "logger", json_string("zap") },
        /* At "warn", each request through the gateway logs that its certificate has a name. */
        { "log-level", json_string("error") },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        json_object_set_new(config, settings[i].key, settings[i].value);
    return json_dumps(config, JSON_INDENT(2));
}

struct config {
    GKeyFile *file;
    const char *group;
};

/* Takes the value. */
static void set(const struct config *config, const char *key, char *value)
{
    g_key_file_set_string(config->file, config->group, key, value);
    g_free(value);
}

static struct config begin(const char *group, const char *name, const char *scheme, uint16_t port)
{
    struct config config = { g_key_file_new(), group };

    set(&config, "listen", loopback_address(scheme, port));
    set(&config, "identity", home_path("identities/%s", name));
    return config;
}

static char *finish(const struct config *config)
{
    g_autoptr(GKeyFile) file = config->file;

    return g_key_file_to_data(file, NULL, NULL);
}

char *config_for_scheduler(const plan *wanted, const char *key)
{
    struct config config = begin("scheduler", "scheduler", "tcp", wanted->ports[PORT_SCHEDULER]);

    set(&config, "etcd", loopback_address("https", wanted->ports[PORT_ETCD]));
    set(&config, "etcd_identity", home_path("identities/etcd-client"));
    set(&config, "user", g_strdup(UNPRIVILEGED_USER));
    set(&config, "first_tenant", g_strdup(FIRST_TENANT));
    set(&config, "first_key_hash", g_compute_checksum_for_string(G_CHECKSUM_SHA256, key, -1));
    return finish(&config);
}

char *config_for_api(const plan *wanted)
{
    struct config config = begin("api", "api", "", wanted->ports[PORT_API]);

    set(&config, "schedulers", loopback_address("tcp", wanted->ports[PORT_SCHEDULER]));
    set(&config, "user", g_strdup(UNPRIVILEGED_USER));
    return finish(&config);
}

static uint64_t memory_for_nodes(const plan *wanted)
{
    uint64_t host_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;

    return wanted->memory_mib ? wanted->memory_mib : host_mib - host_mib / HOST_SHARE_DIVISOR;
}

char *config_for_node(const plan *wanted, const char *name, uint16_t port)
{
    struct config config = begin("node", name, "", port);
    uint64_t memory_mib = memory_for_nodes(wanted) / wanted->nodes;

    set(&config, "schedulers", loopback_address("tcp", wanted->ports[PORT_SCHEDULER]));
    set(&config, "state", home_path("nodes/%s", name));
    set(&config, "images", g_strdup(wanted->cache));
    set(&config, "accelerator", g_strdup(wanted->accelerator));
    g_key_file_set_double(config.file, config.group, "overcommit", wanted->overcommit);
    g_key_file_set_uint64(config.file, config.group, "memory_mib", MAX(memory_mib, 1));
    if (wanted->pool)
        set(&config, "pool_min", g_strdup(wanted->pool));
    if (g_strcmp0(wanted->pool, "0") == 0)
        set(&config, "pool_max", g_strdup("0"));
    return finish(&config);
}
