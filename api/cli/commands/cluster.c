/* The cluster group. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"

extern const struct command cluster_list_command, cluster_use_command, cluster_init_command,
    cluster_network_command, cluster_backup_command, cluster_restore_command,
    cluster_stranded_command;

static struct {
    char *strategy, *node_lost, *headroom, *shrink_after;
} given;

static const GOptionEntry set_options[] = {
    OPTION_TEXT("strategy", &given.strategy, "spread|pack",
                "Favour the emptier node, or the fuller"),
    OPTION_TEXT("node-lost", &given.node_lost, "TIME",
                "How long a node may be silent before its sandboxes are lost"),
    OPTION_TEXT("headroom", &given.headroom, "PERCENT",
                "How much spare room the wanted nodes allow for"),
    OPTION_TEXT("shrink-after", &given.shrink_after, "TIME",
                "How long a node must be spare before fewer are wanted"),
    { 0 },
};

static void add_cluster(table *rows, const void *message)
{
    const PbCluster *cluster = message;
    struct shares shares = describe_shares(cluster->used, cluster->capacity);

    shares.disk = describe_shares(cluster->used, NULL).disk;
    table_add(rows, "Id:", cluster->id, NULL);
    table_add(rows, "Version:", cluster->version, NULL);
    table_add(rows,
              "Leader:", cell("%s, in term %" G_GUINT64_FORMAT, cluster->leader, cluster->term),
              NULL);
    table_add(rows, "Store:", *cluster->store_problem ? cluster->store_problem : "ok", NULL);
    if (cluster->restore_held)
        table_add(rows, "Restore:",
                  cell("nothing is collected until `paddock cluster confirm-restore`, which would "
                       "stop %s with no record",
                       describe_sandbox_count(cluster->unrecorded)),
                  NULL);
    table_add(rows, "Timers:",
              cluster->timers_held ? "held, for the fault may be the cluster's" : "running", NULL);
    table_add(rows, "API servers:", cell("%u", cluster->api_servers), NULL);
    table_add(rows, "Nodes:",
              cell("%u ready, %u unreachable, %u lost", cluster->nodes_ready,
                   cluster->nodes_unreachable, cluster->nodes_lost),
              NULL);
    table_add(rows, "Wanted nodes:", cell("%u", cluster->wanted_nodes), NULL);
    table_add(rows, "Tenants:", cell("%u", cluster->tenants), NULL);
    describe_holdings(rows, shares);
    table_add(rows, "Waiting:", cell("%u", cluster->waiting), NULL);
    if (!cluster->settings)
        return;
    table_add(rows, "Strategy:", describe_word(PB_TYPE(Strategy), cluster->settings->strategy),
              NULL);
    table_add(rows, "Node lost:",
              cell("after %s", describe_duration(cluster->settings->node_lost_seconds)), NULL);
    table_add(rows, "Headroom:", cell("%u%%", cluster->settings->headroom_percent), NULL);
    table_add(rows,
              "Shrink:", cell("after %s", describe_duration(cluster->settings->shrink_seconds)),
              NULL);
}

static const struct view cluster_view = { NULL, add_cluster };

static bool status(struct invocation *call, GError **err)
{
    return client_print(call->json, METHOD_GET_CLUSTER,
                        &(PbGetClusterRequest)PB_INIT(GetClusterRequest), &cluster_view, err);
}

static const struct command status_command = {
    .name = "status",
    .summary = "Describe the cluster as its leader sees it",
    .usage = "[OPTIONS]",
    .example = "paddock cluster status",
    .run = status,
};

static bool set(struct invocation *call, GError **err)
{
    PbClusterSettings request = PB_INIT(ClusterSettings);
    uint64_t headroom = 0;

    if (!given.strategy && !given.node_lost && !given.headroom && !given.shrink_after)
        return fail(err, CODE_INVALID_ARGUMENT, NOTHING_TO_CHANGE("cluster set"));
    if (!parse_word("--strategy", given.strategy, PB_TYPE(Strategy), &request.strategy, err) ||
        !parse_duration("--node-lost", given.node_lost, &request.node_lost_seconds, err) ||
        !parse_count("--headroom", given.headroom, 0, 1000, &headroom, err) ||
        !parse_duration("--shrink-after", given.shrink_after, &request.shrink_seconds, err))
        return false;
    if (given.node_lost && !request.node_lost_seconds)
        return fail(err, CODE_INVALID_ARGUMENT, "--node-lost: there must be a limit; try 5m");
    if (given.shrink_after && !request.shrink_seconds)
        return fail(err, CODE_INVALID_ARGUMENT, "--shrink-after: there must be a time; try 10m");
    if (given.headroom)
        request.headroom_case = PB_CLUSTER_SETTINGS_HEADROOM_PERCENT;
    request.headroom_percent = headroom;
    return client_print(call->json, METHOD_UPDATE_CLUSTER, &request, &cluster_view, err);
}

static const struct command set_command = {
    .name = "set",
    .summary = "Change how sandboxes are placed, when a node is lost, or how many are wanted",
    .usage = "OPTIONS",
    .example = "paddock cluster set --strategy pack --node-lost 10m",
    .options = { set_options },
    .run = set,
};

static bool confirm_restore(struct invocation *call, GError **err)
{
    return client_print(call->json, METHOD_CONFIRM_RESTORE,
                        &(PbConfirmRestoreRequest)PB_INIT(ConfirmRestoreRequest), &cluster_view,
                        err);
}

static const struct command confirm_restore_command = {
    .name = "confirm-restore",
    .summary = "Let a restored cluster expire, fence and collect again",
    .usage = "[OPTIONS]",
    .example = "paddock cluster confirm-restore",
    .run = confirm_restore,
};

const struct command cluster_command = {
    .name = "cluster",
    .summary = "Switch between saved clusters; set up, watch, back up and restore one",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock cluster status",
    .commands =
        COMMANDS(&cluster_list_command, &cluster_use_command, &status_command, &set_command,
                 &cluster_network_command, &cluster_init_command, &cluster_backup_command,
                 &cluster_restore_command, &confirm_restore_command, &cluster_stranded_command),
};
