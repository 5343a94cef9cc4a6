/* usage: what running sandboxes held, by tenant and period. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"

static struct {
    char *tenant, *since, *until, *by;
    gboolean all;
} given;

static const GOptionEntry options[] = {
    OPTION_TEXT("tenant", &given.tenant, "TENANT",
                "For an operator: whose usage (your own tenant's)"),
    OPTION_FLAG("all", &given.all, "For an operator: every tenant's"),
    OPTION_TEXT("since", &given.since, "WHEN",
                "From this UTC date or time, or 7d ago (this month's start)"),
    OPTION_TEXT("until", &given.until, "WHEN", "Up to this one (now)"),
    OPTION_TEXT("by", &given.by, "hour|day|month", "A row for each such period"),
    { 0 },
};

static void add_row(table *rows, const void *message)
{
    const PbUsage *row = message;
    g_autofree char *start = describe_time(row->start, "-");
    g_autofree char *end = describe_time(row->end, "-");

    table_add(rows, row->tenant, start, end, cell("%.1f", row->vcpu_seconds),
              cell("%.1f", row->memory_gib_seconds),
              row->stored_bytes || row->stored_quota_mib
                  ? describe_stored(row->stored_bytes, row->stored_quota_mib)
                  : "-",
              NULL);
}

static bool usage(struct invocation *call, GError **err)
{
    static const struct view view = { "TENANT START END VCPU-SECONDS GIB-SECONDS STORED", add_row };
    PbGetUsageRequest request = PB_INIT(GetUsageRequest);
    PbTimestamp since = PB_INIT(Timestamp), until = PB_INIT(Timestamp);

    if (given.all && given.tenant)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "both --all and --tenant say whose usage; give one of them");
    if (!parse_text("--tenant", given.tenant, &request.tenant, err) ||
        !parse_time("--since", given.since, &since.seconds, err) ||
        !parse_time("--until", given.until, &until.seconds, err) ||
        !parse_word("--by", given.by, PB_TYPE(Period), &request.period, err))
        return false;
    request.all_tenants = given.all;
    request.since = given.since ? &since : NULL;
    request.until = given.until ? &until : NULL;
    g_autoptr(PbGetUsageResponse) reply = client_call_once(METHOD_GET_USAGE, &request, err);
    if (reply)
        print_many(call->json, &view, reply->rows, reply->n_rows);
    return reply != NULL;
}

const struct command usage_command = {
    .name = "usage",
    .summary = "Report vCPU-seconds, GiB-seconds of memory and stored bytes, by tenant",
    .usage = "[OPTIONS]",
    .example = "paddock usage --all --since 2030-01 --by day",
    .options = { options },
    .run = usage,
};
