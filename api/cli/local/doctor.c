/* doctor: checks the host, the local programs and the API, and names a remedy for each fault. */
#include <unistd.h>

#include "api/cli/client.h"
#include "api/cli/command.h"
#include "api/cli/local/home.h"
#include "api/cli/local/host.h"
#include "api/cli/local/programs.h"
#include "api/cli/local/store.h"
#include "api/cli/print.h"

struct findings {
    table *rows;
    json_t *checks;
    bool failed;
};

static void add(struct findings *all, const char *name, const char *status, const char *detail)
{
    g_autofree char *text = g_utf8_make_valid(detail, -1);

    table_add(all->rows, status, name, text, NULL);
    json_array_append_new(all->checks,
                          json_pack("{ss ss ss}", "name", name, "status", status, "detail", text));
    all->failed |= g_str_equal(status, "failed");
}

static void check_host(struct findings *all, const plan *wanted)
{
    for (const struct host_check *check = host_checks; check->name; check++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *found = check->run(wanted, &error);

        if (found)
            add(all, check->name, "ok", found);
        else
            add(all, check->name, check->advisory ? "warning" : "failed", error->message);
    }
}

static void check_programs(struct findings *all, const plan *wanted)
{
    for (unsigned program = 0; program < program_count(wanted); program++) {
        pid_t pid = process_find(program_name(program));
        g_autofree char *detail = pid ? g_strdup_printf("running as pid %d", pid)
                                      : g_strdup_printf("not running; run %s", home_up_hint());

        add(all, program_name(program), pid ? "ok" : "failed", detail);
    }
}

static void check_store(struct findings *all, const plan *wanted)
{
    g_autoptr(GError) error = NULL;

    if (geteuid() != 0)
        add(all, "store", "warning", "only root can check it; run this with sudo");
    else if (local_store_check(wanted, &error))
        add(all, "store", "ok", wanted->store);
    else
        add(all, "store", "failed", error->message);
}

static void check_machine(struct findings *all)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(plan) defaults = plan_new();
    g_autoptr(plan) saved = home_exists() && home_enter(&error) ? plan_load(&error) : NULL;

    check_host(all, saved ? saved : defaults);
    if (saved)
        check_programs(all, saved);
    if (saved && saved->store)
        check_store(all, saved);
    if (error)
        add(all, "home", "failed", error->message);
}

static void check_api(struct findings *all)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(client) api = client_find(&error);

    if (api && client_check(api, &error))
        add(all, "connection", "ok", "the API answers and accepts the key");
    else
        add(all, "connection", "failed", error->message);
}

static bool doctor(struct invocation *call, GError **err)
{
    g_autoptr(table) rows = table_new();
    struct findings all = { rows, json_array() };

    if (!endpoint_is_remote())
        check_machine(&all);
    check_api(&all);
    if (call->json)
        print_json(json_pack("{sb sO}", "ok", !all.failed, "checks", all.checks));
    else
        table_show(rows, print_line);
    json_decref(all.checks);
    call->status = all.failed ? EXIT_PADDOCK : EXIT_SUCCESS;
    return true;
}

const struct command doctor_command = {
    .name = "doctor",
    .summary = "Check this machine and the cluster, and say how to mend what is wrong",
    .usage = "[OPTIONS]",
    .example = "paddock doctor",
    .run = doctor,
};
