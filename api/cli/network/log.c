/* network log. */
#include "api/cli/client/client.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/views/describe.h"
#include "common/loop/fiber.h"

#define FOLLOW_MS 500

static struct {
    gboolean refused, follow;
} given;

static const GOptionEntry options[] = {
    OPTION_FLAG("refused", &given.refused, "Leave out what was allowed"),
    OPTION_FLAG("follow", &given.follow, "Go on until interrupted; in JSON, a line each"),
    { 0 },
};

static void add_decision(table *rows, const void *message)
{
    const PbNetworkDecision *decision = message;
    g_autofree char *time = describe_time(decision->time, "-");
    g_autoptr(GString) target = g_string_new(*decision->name ? decision->name : decision->address);
    g_autoptr(GString) why = g_string_new(NULL);

    if (decision->port)
        g_string_append_printf(target, ":%u", decision->port);
    if (*decision->method)
        g_string_append_printf(why, "%s %s ", decision->method, decision->path);
    if (*decision->grant)
        g_string_append_printf(why, "(grant %s) ", decision->grant);
    if (*decision->reason)
        g_string_append_printf(why, "%s ", decision->reason);
    if (*decision->name && *decision->address)
        g_string_append_printf(why, "(at %s) ", decision->address);
    if (decision->repeats)
        g_string_append_printf(why, "(and %u more)", decision->repeats);
    table_add(rows, time, decision->allowed ? "allowed" : "refused", decision->protocol,
              or_dash(target->str), or_dash(g_strchomp(why->str)), NULL);
}

static void print_log(bool json, const PbNetworkLog *log)
{
    static const struct view whole = { "TIME DECISION PROTOCOL TARGET REASON", add_decision };
    static const struct view going_on = { NULL, add_decision };

    if (log->truncated)
        say("earlier decisions are no longer kept here; see `paddock audit show --type egress`");
    if (given.follow && json)
        for (size_t i = 0; i < log->n_decisions; i++)
            print_message_line(log->decisions[i]);
    else
        print_many(json, given.follow ? &going_on : &whole, log->decisions, log->n_decisions);
}

static bool show_log(struct invocation *call, GError **err)
{
    PbGetNetworkLogRequest request = PB_INIT(GetNetworkLogRequest);

    if (!(request.sandbox = require_target(call, err)))
        return false;
    request.refused_only = given.refused;
    g_autoptr(client) api = client_find(err);
    do {
        g_autoptr(PbNetworkLog) log =
            api ? client_call_paced(api, METHOD_GET_NETWORK_LOG, &request, err) : NULL;

        if (!log)
            return false;
        print_log(call->json, log);
        request.cursor = log->cursor;
    } while (given.follow && print_flush(err) && fiber_sleep(FOLLOW_MS, err));
    return !given.follow;
}

const struct command network_log_command = {
    .name = "log",
    .summary = "List what a sandbox reached, and what was refused and why",
    .usage = "(--name NAME | ID) [OPTIONS]",
    .example = "paddock network log --name build --refused",
    .options = { name_options, options },
    .takes_operand = true,
    .operand_kind = "SANDBOX",
    .run = show_log,
};
