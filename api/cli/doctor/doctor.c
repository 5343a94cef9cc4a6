/* doctor: checks the host, its programs and the API, and names a remedy for each fault. */
#include <unistd.h>

#include "api/cli/client/home.h"
#include "api/cli/doctor/findings.h"
#include "api/cli/local/programs.h"
#include "api/cli/local/store.h"
#include "api/cli/options/command.h"
#include "common/base/defaults.h"
#include "common/json/json.h"

static char *configs;

static const GOptionEntry options[] = {
    OPTION_TEXT("configs", &configs, "DIR",
                "Where a fleet's machine has its files (" INSTALLED_CONFIGS ")"),
    { 0 },
};

void found(struct findings *all, const char *name, enum verdict verdict, const char *format, ...)
{
    static const char *const words[] = { "ok", "warning", "failed" };
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *text = g_utf8_make_valid(detail, -1);

    table_add(all->rows, words[verdict], name, text, NULL);
    json_array_append_new(all->checks, json_pack("{ss ss ss}", "name", name, "status",
                                                 words[verdict], "detail", text));
    all->failed |= verdict == VERDICT_FAILED;
}

static void check_programs(struct findings *all, const plan *wanted)
{
    for (unsigned program = 0; program < program_count(wanted); program++) {
        const char *name = program_name(program);
        pid_t pid = process_find(name);

        if (pid)
            found(all, name, VERDICT_OK, "running as pid %d", pid);
        else
            found(all, name, VERDICT_FAILED, "not running; run %s", home_up_hint());
        if (geteuid() == 0)
            check_certificate(all, cell("%s-certificate", name), cell("identities/%s", name),
                              cell("run %s", home_up_hint()));
    }
}

static void check_store(struct findings *all, const plan *wanted)
{
    g_autoptr(GError) error = NULL;

    if (geteuid() != 0)
        found(all, "store", VERDICT_WARNING, "only root can check it; run this with sudo");
    else if (local_store_check(wanted, &error))
        found(all, "store", VERDICT_OK, "%s", wanted->store);
    else
        found(all, "store", VERDICT_FAILED, "%s", error->message);
}

static void check_local_cluster(struct findings *all)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(plan) defaults = plan_new();
    g_autoptr(plan) saved = home_exists() && home_enter(&error) ? plan_load(&error) : NULL;
    const plan *wanted = saved ?: defaults;

    check_guest_host(all, &(struct site){ wanted->images, wanted->accelerator });
    check_etcd(all);
    check_disk(all, "disk", home_folder(), "set another PADDOCK_HOME");
    if (saved)
        check_programs(all, saved);
    if (saved && saved->store)
        check_store(all, saved);
    if (error)
        found(all, "home", VERDICT_FAILED, "%s", error->message);
}

static void check_connection(struct findings *all, bool serves_api)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(client) api = client_find(&error);

    if (!api || !client_check(api, &error)) {
        found(all, "connection", VERDICT_FAILED, "%s", error->message);
        return;
    }
    found(all, "connection", VERDICT_OK, "the API answers and accepts the key");
    if (serves_api)
        check_nodes(all, api);
}

static bool doctor(struct invocation *call, GError **err)
{
    g_autoptr(table) rows = table_new();
    g_autoptr(json_t) checks = json_array();
    struct findings all = { rows, checks };
    const char *folder = configs ?: INSTALLED_CONFIGS;
    bool in_fleet = check_fleet_machine(&all, folder);
    bool serves_api = g_file_test(cell("%s/api.conf", folder), G_FILE_TEST_EXISTS);
    bool remote = endpoint_is_remote();
    bool local = !remote && (!in_fleet || (!configs && home_exists()));

    if (configs && !in_fleet)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--configs: %s has no node.conf, scheduler.conf, api.conf or etcd.conf",
                    configs);
    if (local)
        check_local_cluster(&all);
    if (local || in_fleet)
        check_clock(&all);
    /* A fleet's machine need hold no key. */
    if (local || remote)
        check_connection(&all, remote && serves_api);
    if (call->json)
        print_json(json_pack("{sb sO}", "ok", !all.failed, "checks", checks));
    else
        table_show(rows, print_line);
    call->status = all.failed ? EXIT_PADDOCK : EXIT_SUCCESS;
    return true;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check this machine and the cluster, and say how to mend what is wrong",
    .usage = "[OPTIONS]",
    .example = "paddock doctor",
    .options = { options },
    .run = doctor,
};
