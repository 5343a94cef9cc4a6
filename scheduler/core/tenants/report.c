/* Adding up usage by tenant and period. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/tenants/tenant.h"
#include "scheduler/core/tenants/usage.h"

#define ROWS_MAX 20000
#define DAY_SECONDS ((int64_t)DAY_HOURS * HOUR_SECONDS)
/* The start of the year 9999, which GDateTime can still add a month to. */
#define SECONDS_MAX 253370764800

struct span {
    int64_t start, end;
};

struct row {
    PbUsage message;
    PbTimestamp start, end;
    int64_t tenant_created_us;
};

struct report {
    struct span range;
    PbPeriod period;
    GPtrArray *rows;
};

static struct span month_around(int64_t second)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(second);
    g_autoptr(GDateTime) start =
        g_date_time_new_utc(g_date_time_get_year(time), g_date_time_get_month(time), 1, 0, 0, 0);
    g_autoptr(GDateTime) end = g_date_time_add_months(start, 1);

    return (struct span){ g_date_time_to_unix(start), g_date_time_to_unix(end) };
}

static struct span period_around(const struct report *self, int64_t second)
{
    int64_t length = self->period == PB_PERIOD_HOUR ? HOUR_SECONDS : DAY_SECONDS;

    if (!self->period)
        return self->range;
    if (self->period == PB_PERIOD_MONTH)
        return month_around(second);
    return (struct span){ second / length * length, (second / length + 1) * length };
}

static struct row *add_row(struct report *self, char *tenant, int64_t created_us, struct span span)
{
    struct row *row = g_new(struct row, 1);

    *row = (struct row){ PB_INIT(Usage), timestamp_of(span.start * G_USEC_PER_SEC),
                         timestamp_of(span.end * G_USEC_PER_SEC), created_us };
    row->message.tenant = tenant;
    row->message.start = &row->start;
    row->message.end = &row->end;
    g_ptr_array_add(self->rows, row);
    return row;
}

static void add_day(struct report *self, const struct usage_day *day)
{
    for (int hour = 0; hour < DAY_HOURS; hour++) {
        int64_t second = day->day * DAY_SECONDS + hour * HOUR_SECONDS;
        struct row *row = self->rows->len ? self->rows->pdata[self->rows->len - 1] : NULL;

        if (day->vcpu_seconds[hour] == 0 || second >= self->range.end ||
            second + HOUR_SECONDS <= self->range.start)
            continue;
        if (!row || !g_str_equal(row->message.tenant, day->tenant) ||
            row->tenant_created_us != day->tenant_created_us || second >= row->end.seconds)
            row = add_row(self, day->tenant, day->tenant_created_us, period_around(self, second));
        row->message.vcpu_seconds += day->vcpu_seconds[hour];
        row->message.memory_gib_seconds += day->memory_gib_seconds[hour];
    }
}

static bool read_request(const core *c, const PbGetUsageRequest *request, struct report *self,
                         GError **err)
{
    int64_t now = c->wall_us / G_USEC_PER_SEC;

    self->period = request->period;
    self->range.start = request->since ? request->since->seconds : month_around(now).start;
    self->range.end = request->until ? request->until->seconds : now + 1;
    if ((unsigned)self->period > PB_PERIOD_MONTH)
        return fail(err, CODE_INVALID_ARGUMENT, "period: choose hour, day or month");
    if (self->range.start > self->range.end)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "since is after until; they default to the start of this month and now");
    self->range.start = CLAMP(self->range.start, 0, SECONDS_MAX);
    self->range.end = CLAMP(self->range.end, 0, SECONDS_MAX);
    return true;
}

/* Of a living tenant; or else of all that had the name; or with no name, of everyone. */
static void add_days(const core *c, struct report *self, const struct tenant *tenant, char *name)
{
    struct usage_day first = { name, tenant ? tenant->record->created_us : INT64_MIN, INT64_MIN };

    for (GTreeNode *next = g_tree_lower_bound(c->usage, &first);
         next && self->rows->len <= ROWS_MAX; next = g_tree_node_next(next)) {
        const struct usage_day *day = g_tree_node_key(next);

        if ((*name && !g_str_equal(day->tenant, name)) ||
            (tenant && day->tenant_created_us != first.tenant_created_us))
            return;
        add_day(self, day);
    }
}

static int by_tenant(const void *a, const void *b)
{
    return strcmp((*(struct row *const *)a)->message.tenant,
                  (*(struct row *const *)b)->message.tenant);
}

/* Storage is not metered by the hour, so only a row that holds the present has it. */
static void add_storage(const core *c, struct report *self, const struct tenant *only)
{
    int64_t now = c->wall_us / G_USEC_PER_SEC;
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GList) tenants =
        only ? g_list_prepend(NULL, (void *)only) : g_hash_table_get_values(c->tenants);

    if (now < self->range.start || now >= self->range.end)
        return;
    for (unsigned i = 0; i < self->rows->len; i++) {
        struct row *row = self->rows->pdata[i];

        if (row->start.seconds <= now && now < row->end.seconds)
            g_hash_table_insert(present, row->message.tenant, row);
    }
    for (const GList *each = tenants; each; each = each->next) {
        const struct tenant *tenant = each->data;
        struct row *row = g_hash_table_lookup(present, tenant->name);
        uint64_t bytes = stored_bytes(c, tenant->name);

        if (!row || row->tenant_created_us != tenant->record->created_us)
            row = bytes ? add_row(self, tenant->name, tenant->record->created_us,
                                  period_around(self, now))
                        : NULL;
        if (row) {
            row->message.stored_bytes = bytes;
            row->message.stored_quota_mib = tenant->record->quotas->stored_mib;
        }
    }
    g_ptr_array_sort(self->rows, by_tenant);
}

static bool save_all(core *c)
{
    bool wrote = false;

    for (const GList *each = c->metered.head; each; each = each->next)
        wrote |= usage_save(c, each->data);
    return wrote;
}

bool handle_get_usage(core *c, call *from, const PbGetUsageRequest *request, GError **err)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new_with_free_func(g_free);
    struct report report = { .rows = rows };
    PbGetUsageResponse reply = PB_INIT(GetUsageResponse);
    g_autoptr(GError) absent = NULL;
    bool all = request->all_tenants;

    if ((all && !authorize(c, from, PB_ROLE_OPERATOR, err)) ||
        !read_request(c, request, &report, err))
        return false;
    struct tenant *tenant = all ? NULL : tenant_named(c, from, request->tenant, &absent);
    /* A figure is stored before it is shown, so that a new leader does not show less. */
    bool wrote = all ? save_all(c) : tenant && usage_save(c, tenant);

    if (tenant)
        add_days(c, &report, tenant, tenant->name);
    else if (from->key->role == PB_ROLE_OPERATOR)
        add_days(c, &report, NULL, all ? "" : request->tenant);
    if (absent && !rows->len)
        return fail_with(err, absent);
    if (rows->len > ROWS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "that is over %d rows; ask for a shorter range, a longer period or one tenant",
                    ROWS_MAX);
    if (tenant && !rows->len && !report.period)
        add_row(&report, tenant->name, tenant->record->created_us, report.range);
    if (tenant || all)
        add_storage(c, &report, tenant);
    LIST_LEND(&reply, rows, rows);
    return wrote ? reply_when_stored(c, from, &reply) : call_reply(c, from, &reply);
}
