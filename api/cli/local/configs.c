#include "api/cli/local/configs.h"

#include <unistd.h>

#include "api/cli/client/home.h"
#include "api/cli/local/store.h"

/* The part of the host's memory that the nodes leave to everything else, unless told. */
#define HOST_SHARE_DIVISOR 8

static const char *const loopback[] = { "127.0.0.1", NULL };

char *loopback_address(const char *scheme, uint16_t port)
{
    return host_url(scheme, *loopback, port);
}

struct machine local_machine(const plan *wanted)
{
    g_autofree char *identities = home_path("identities");
    g_autofree char *etcd_data = home_path("etcd");
    g_autofree char *store = local_store_setting(wanted);
    g_autofree char *audit_spool = home_path("audit");
    const uint16_t *ports = wanted->ports;

    return (struct machine){
        .hosts = loopback,
        .ports = { ports[PORT_API], ports[PORT_SCHEDULER], ports[PORT_ETCD],
                   ports[PORT_ETCD_PEER] },
        .local = true,
        .identities = g_intern_string(identities),
        .etcd_data = g_intern_string(etcd_data),
        .store = g_intern_string(store),
        .audit_spool = g_intern_string(audit_spool),
        .user = UNPRIVILEGED_USER,
    };
}

static uint64_t memory_for_nodes(const plan *wanted)
{
    uint64_t host_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;

    return wanted->memory_mib ? wanted->memory_mib : host_mib - host_mib / HOST_SHARE_DIVISOR;
}

static char *labels_of(const plan *wanted, const char *node)
{
    GString *labels = g_string_new(NULL);

    for (char **word = wanted->node_labels; word && *word; word++)
        if (plan_label_for(*word, node))
            g_string_append_printf(labels, "%s%s", labels->len ? " " : "",
                                   plan_label_for(*word, node));
    return g_string_free(labels, FALSE);
}

char *config_for_node(const plan *wanted, const char *name, uint16_t port)
{
    struct machine machine = local_machine(wanted);
    struct config config = config_begin(&machine, "node", name, "", port);
    uint64_t memory_mib = memory_for_nodes(wanted) / wanted->nodes;

    config_set(&config, "state", home_path("nodes/%s", name));
    config_set(&config, "images", g_strdup(wanted->images));
    config_set(&config, "accelerator", g_strdup(wanted->accelerator));
    config_set(&config, "labels", labels_of(wanted, name));
    g_key_file_set_double(config.file, config.group, "overcommit", wanted->overcommit);
    g_key_file_set_uint64(config.file, config.group, "memory_mib", MAX(memory_mib, 1));
    if (wanted->store_grace)
        config_set(&config, "store_grace_seconds", g_strdup(wanted->store_grace));
    if (wanted->doze)
        config_set(&config, "doze_seconds", g_strdup(wanted->doze));
    if (wanted->pool)
        config_set(&config, "pool_min", g_strdup(wanted->pool));
    if (g_strcmp0(wanted->pool, "0") == 0)
        config_set(&config, "pool_max", g_strdup("0"));
    return config_finish(&config);
}
