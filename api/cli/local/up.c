/* up: makes what is missing of a local cluster, and starts what is not running. */
#include <unistd.h>

#include "api/cli/base/pairs.h"
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/client/home.h"
#include "api/cli/local/configs.h"
#include "api/cli/local/programs.h"
#include "api/cli/local/secrets.h"
#include "api/cli/local/store.h"
#include "api/cli/network/operator.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"
#include "common/base/program.h"

#define POOL_MAX 1000

static struct {
    char *nodes;
    char *overcommit;
    char *memory;
    char *accelerator;
    char *pool, *doze;
    char *store, *store_grace;
    char **node_labels;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("nodes", &given.nodes, "N", "How many nodes share this host (1)"),
    OPTION_TEXT("memory", &given.memory, "SIZE",
                "What they may hand out in all (7/8 of the host's)"),
    OPTION_TEXT("overcommit", &given.overcommit, "RATIO",
                "Promise this many times that memory (1)"),
    OPTION_TEXT("accelerator", &given.accelerator, "KIND", "kvm, emulation or auto (auto)"),
    OPTION_TEXT("pool", &given.pool, "N",
                "The least number of warm guests on each node; 0 keeps none (2)"),
    OPTION_TEXT("doze", &given.doze, "SECONDS",
                "Until a sandbox with no processes frees its memory; 0: never (60)"),
    OPTION_TEXT("store", &given.store, "WHERE",
                "For snapshots: a folder, an s3:// address, or \"default\""),
    OPTION_TEXT("store-grace", &given.store_grace, "SECONDS",
                "How long deleted content stays in the store (3600)"),
    OPTION_LIST("node-label", &given.node_labels, "[NODE:]KEY=VALUE",
                "Label each node, or that one; \"none\" clears"),
    { 0 },
};

static void replace(char **kept, const char *text)
{
    if (!text)
        return;
    g_free(*kept);
    *kept = g_strdup(text);
}

static bool check_label(const char *word, GError **err)
{
    char *label = NULL;

    for (unsigned node = PROGRAM_FIRST_NODE; node < PROGRAM_COUNT && !label; node++)
        label = (char *)plan_label_for(word, program_name(node));
    if (!label || strpbrk(label, " ,"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--node-label: \"%s\" is not [NODE:]KEY=VALUE without spaces or commas; write "
                    "one such as node2:disk=fast",
                    word);
    g_autoptr(pairs) checked = pairs_of_labels("--node-label", (char *[]){ label, NULL }, err);
    return checked != NULL;
}

static bool apply_labels(plan *wanted, GError **err)
{
    if (!given.node_labels)
        return true;
    g_clear_pointer(&wanted->node_labels, g_strfreev);
    if (g_str_equal(given.node_labels[0], "none") && !given.node_labels[1])
        return true;
    for (char **word = given.node_labels; *word; word++)
        if (!check_label(*word, err))
            return false;
    wanted->node_labels = g_strdupv(given.node_labels);
    return true;
}

/* What is not given keeps its value. */
static bool apply_options(plan *wanted, GError **err)
{
    static const char *const accelerators[] = { "auto", "kvm", "emulation", NULL };
    const char *invoker = g_getenv("SUDO_UID");
    uint32_t memory_mib = wanted->memory_mib;
    uint64_t pool, doze, grace;

    if (given.accelerator && !g_strv_contains(accelerators, given.accelerator))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--accelerator: \"%s\" is unknown; write auto, kvm or emulation",
                    given.accelerator);
    if (!g_path_is_absolute(wanted->images) || !g_utf8_validate(wanted->images, -1, NULL))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "PADDOCK_IMAGES must be an absolute path, in UTF-8");
    if (!parse_count("--nodes", given.nodes, 1, NODES_MAX, &wanted->nodes, err) ||
        !parse_size("--memory", given.memory, &memory_mib, err) ||
        !parse_positive("--overcommit", given.overcommit, &wanted->overcommit, err) ||
        !parse_count("--pool", given.pool, 0, POOL_MAX, &pool, err) ||
        !parse_count("--doze", given.doze, 0, INT32_MAX, &doze, err) ||
        !parse_count("--store-grace", given.store_grace, 1, INT32_MAX, &grace, err) ||
        !parse_count("SUDO_UID", invoker, 0, UINT32_MAX - 1, &wanted->owner, err))
        return false;
    wanted->memory_mib = memory_mib;
    replace(&wanted->accelerator, given.accelerator);
    replace(&wanted->pool, given.pool);
    replace(&wanted->doze, given.doze);
    replace(&wanted->store_grace, given.store_grace);
    replace(&wanted->store, given.store);
    if (g_strcmp0(wanted->store, "default") == 0)
        g_clear_pointer(&wanted->store, g_free);
    return store_option_check(wanted->store, err) && apply_labels(wanted, err);
}

/* A store that has worked before may only be down, and sandboxes can run without it. */
static bool prepare_store(const plan *wanted, const char *before, GError **err)
{
    g_autoptr(GError) error = NULL;

    if (!local_store_keep_credentials(wanted, err))
        return false;
    if (wanted->store && !local_store_check(wanted, &error) && given.store)
        return fail_with(err, error);
    if (error)
        say("%s", error->message);
    if (g_strcmp0(wanted->store, before) != 0 && g_file_test("config/api.conf", G_FILE_TEST_EXISTS))
        say("what is in the earlier store is not moved; copy it over to keep using it");
    return true;
}

static void send_output_to_stderr(void *unused)
{
    dup2(STDERR_FILENO, STDOUT_FILENO);
    (void)signal(SIGPIPE, SIG_DFL);
}

static bool ensure_images(const plan *wanted, GError **err)
{
    g_autofree char *tool = program_path("paddock-image");
    char *argv[] = { tool, "ensure", wanted->images, "base", NULL };
    int status;

    if (!g_spawn_sync(NULL, argv, NULL, 0, send_output_to_stderr, NULL, NULL, NULL, &status, err))
        return false;
    return status == 0 || fail(err, CODE_FAILED_PRECONDITION,
                               "the base template was not built; mend what is reported above");
}

static bool retire_spare_nodes(const plan *wanted, unsigned count_before, GError **err)
{
    for (unsigned node = program_count(wanted); node < PROGRAM_COUNT; node++) {
        if (node < count_before)
            say("stopping %s; its sandboxes keep their files, and return with --nodes %u",
                program_name(node), node - PROGRAM_FIRST_NODE + 1);
        if (!program_retire(node, err))
            return false;
    }
    return true;
}

/* Those from `first` and before `end` start side by side. */
static bool start_stage(unsigned first, unsigned end, GError **err)
{
    g_autoptr(GPtrArray) launches = g_ptr_array_new_with_free_func((GDestroyNotify)launch_free);

    for (unsigned program = first; program < end; program++) {
        if (process_find(program_name(program)))
            continue;
        say("starting %s", program_name(program));
        launch *started = program_start(program, err);
        if (!started)
            return false;
        g_ptr_array_add(launches, started);
    }
    for (unsigned i = 0; i < launches->len; i++)
        if (!launch_await_ready(launches->pdata[i], err))
            return false;
    return true;
}

static bool start_programs(const plan *wanted, const char *key, GError **err)
{
    for (unsigned program = program_count(wanted); program-- > 0;)
        if (!program_configure(program, wanted, key, err))
            return false;
    return start_stage(PROGRAM_ETCD, PROGRAM_SCHEDULER, err) &&
           start_stage(PROGRAM_SCHEDULER, PROGRAM_API, err) &&
           start_stage(PROGRAM_API, program_count(wanted), err);
}

static bool admit_owner(const plan *wanted, const char *url, const char *key, GError **err)
{
    g_autofree char *text = endpoint_format(url, key);

    if (!home_publish_client(text, wanted->owner, err))
        return false;
    g_autoptr(client) api = client_new(endpoint_local(err), err);
    return api && client_check(api, err) && local_network_apply(api, err);
}

static void report(const struct invocation *call, const plan *wanted, const char *url)
{
    g_autofree char *emulated = plan_emulation_reason(wanted);

    if (emulated)
        say("guests are emulated (%s); " EMULATION_WARNING, emulated);
    if (!call->json) {
        print_line("Paddock is up at %s", url);
        return;
    }
    json_t *pids = json_object(), *metrics = json_object();
    for (unsigned program = PROGRAM_SCHEDULER; program < program_count(wanted); program++) {
        g_autofree char *address = program_metrics_address(program, wanted, "http");

        json_object_set_new(metrics, program_name(program), json_sprintf("%s/metrics", address));
    }
    for (unsigned program = 0; program < program_count(wanted); program++)
        json_object_set_new(pids, program_name(program),
                            json_integer(process_find(program_name(program))));
    print_json(json_pack("{ss ss si ss so so}", "url", url, "home", home_folder(), "nodes",
                         (int)wanted->nodes, "accelerator", emulated ? "emulation" : "kvm", "pids",
                         pids, "metrics", metrics));
}

static bool up(struct invocation *call, GError **err)
{
    /* A mistake in the options is reported before sudo asks for a password. */
    g_autoptr(plan) trial = plan_new();

    if (!apply_options(trial, err) || !local_network_check(err))
        return false;
    if (endpoint_is_remote())
        say("your other commands go to another cluster; give them --cluster " LOCAL_CLUSTER
            " for this one");
    if (!home_become_root(call->argv, err) || !home_lock(err))
        return false;
    g_autoptr(plan) wanted = plan_load(err);
    if (!wanted)
        return false;
    unsigned count_before = program_count(wanted);
    g_autofree char *store_before = g_strdup(wanted->store);
    if (!apply_options(wanted, err) || !prepare_store(wanted, store_before, err) ||
        !ensure_images(wanted, err) || !retire_spare_nodes(wanted, count_before, err) ||
        !programs_choose_ports(wanted, err) || !plan_save(wanted, err) ||
        !secrets_ensure_identities(wanted, err))
        return false;
    g_autofree char *key = secrets_ensure_key(err);
    g_autofree char *url = loopback_address("http", wanted->ports[PORT_API]);
    if (!key || !start_programs(wanted, key, err) || !admit_owner(wanted, url, key, err))
        return false;
    report(call, wanted, url);
    return true;
}

const struct command up_command = {
    .name = "up",
    .summary = "Start a cluster on this machine, or whatever part of it is not running",
    .usage = "[OPTIONS]",
    .example = "sudo paddock up --nodes 2 --memory 8G",
    .options = { options, local_network_options },
    .no_cluster = true,
    .run = up,
};
