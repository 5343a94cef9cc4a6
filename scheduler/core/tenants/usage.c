#include "scheduler/core/tenants/usage.h"

#include "scheduler/core/record.h"
#include "scheduler/core/tenants/tenant.h"

#define HOUR_MS ((int64_t)HOUR_SECONDS * 1000)
#define KEPT_DAYS 400
#define SAVE_MS 10000
/* With thousands of busy tenants, each is saved less often instead. */
#define SAVES_A_TICK 20

static int by_tenant_and_day(const void *a, const void *b, void *unused)
{
    const struct usage_day *first = a, *second = b;
    int order = strcmp(first->tenant, second->tenant);

    if (order)
        return order;
    if (first->tenant_created_us != second->tenant_created_us)
        return first->tenant_created_us < second->tenant_created_us ? -1 : 1;
    return (first->day > second->day) - (first->day < second->day);
}

static void day_free(void *day)
{
    g_ref_string_release(((struct usage_day *)day)->tenant);
    g_free(day);
}

GTree *usage_new(void)
{
    return g_tree_new_full(by_tenant_and_day, NULL, day_free, NULL);
}

/* Makes one if there is none. */
static struct usage_day *day_get(core *c, char *tenant, int64_t created_us, int64_t number)
{
    struct usage_day probe = { tenant, created_us, number };
    struct usage_day *day = g_tree_lookup(c->usage, &probe);

    if (!day) {
        day = g_memdup2(&probe, sizeof probe);
        day->tenant = g_ref_string_new_intern(tenant);
        g_tree_insert(c->usage, day, day);
    }
    return day;
}

void usage_load(core *c, const PbUsageRecord *record)
{
    struct usage_day *day = day_get(c, record->tenant, record->tenant_created_us, record->day);
    size_t hours = MIN(record->n_vcpu_seconds, record->n_memory_gib_seconds);

    for (size_t hour = 0; hour < MIN(hours, DAY_HOURS); hour++) {
        day->vcpu_seconds[hour] = record->vcpu_seconds[hour];
        day->memory_gib_seconds[hour] = record->memory_gib_seconds[hour];
    }
}

void usage_unload(core *c, const char *key)
{
    g_auto(GStrv) parts = g_strsplit(key, "/", 0);

    if (g_strv_length(parts) == 3)
        g_tree_remove(c->usage, &(struct usage_day){ parts[0], g_ascii_strtoll(parts[1], NULL, 10),
                                                     g_ascii_strtoll(parts[2], NULL, 10) });
}

static void write_day(core *c, struct usage_day *day, bool keep)
{
    PbUsageRecord record = PB_INIT(UsageRecord);

    record.tenant = day->tenant;
    record.tenant_created_us = day->tenant_created_us;
    record.day = day->day;
    record.n_vcpu_seconds = record.n_memory_gib_seconds = DAY_HOURS;
    record.vcpu_seconds = day->vcpu_seconds;
    record.memory_gib_seconds = day->memory_gib_seconds;
    write_usage(c, &record, keep);
}

static struct usage_day *metered_day(core *c, const struct tenant *tenant)
{
    return day_get(c, tenant->name, tenant->record->created_us, tenant->meter.day);
}

static bool write_unsaved(core *c, struct tenant *tenant)
{
    if (!tenant->meter.unsaved)
        return false;
    write_day(c, metered_day(c, tenant), true);
    tenant->meter.unsaved = false;
    return true;
}

static void add_to_hour(core *c, struct tenant *tenant, int64_t hour, int64_t ms)
{
    struct meter *meter = &tenant->meter;
    double seconds = (double)ms / 1000;

    if (meter->day != hour / DAY_HOURS)
        write_unsaved(c, tenant);
    meter->day = hour / DAY_HOURS;
    meter->unsaved = true;

    struct usage_day *day = metered_day(c, tenant);
    day->vcpu_seconds[hour % DAY_HOURS] += seconds * meter->running.cpu_millis / 1000;
    day->memory_gib_seconds[hour % DAY_HOURS] += seconds * meter->running.memory_mib / 1024;
}

/* The steady clock says how long, and the wall clock only when. */
static void read_meter(core *c, struct tenant *tenant)
{
    struct meter *meter = &tenant->meter;
    int64_t end = c->wall_us / 1000;

    for (int64_t at = MAX(0, end - (c->now_ms - meter->read_ms));
         meter->running.sandboxes && at < end;) {
        int64_t next = MIN(end, (at / HOUR_MS + 1) * HOUR_MS);

        add_to_hour(c, tenant, at / HOUR_MS, next - at);
        at = next;
    }
    meter->read_ms = c->now_ms;
}

static void plan_save(core *c, struct tenant *tenant)
{
    tenant->meter.link.data = tenant;
    tenant->meter.save_ms = c->now_ms + SAVE_MS;
    g_queue_push_tail_link(&c->metered, &tenant->meter.link);
}

void usage_run(core *c, struct tenant *tenant, struct size size, int change)
{
    read_meter(c, tenant);
    amount_add(&tenant->meter.running, size, change);
    if (!tenant->meter.link.data)
        plan_save(c, tenant);
}

bool usage_save(core *c, struct tenant *tenant)
{
    read_meter(c, tenant);
    return !c->stall && write_unsaved(c, tenant);
}

void usage_close(core *c, struct tenant *tenant)
{
    usage_save(c, tenant);
    if (g_steal_pointer(&tenant->meter.link.data))
        g_queue_unlink(&c->metered, &tenant->meter.link);
}

static void prune(core *c, int64_t today)
{
    g_autoptr(GPtrArray) old = g_ptr_array_new();

    for (GTreeNode *next = g_tree_node_first(c->usage); next; next = g_tree_node_next(next))
        if (((const struct usage_day *)g_tree_node_key(next))->day < today - KEPT_DAYS)
            g_ptr_array_add(old, g_tree_node_key(next));
    for (unsigned i = 0; i < old->len; i++) {
        write_day(c, old->pdata[i], false);
        g_tree_remove(c->usage, old->pdata[i]);
    }
    c->usage_pruned_day = today;
}

void usage_tick(core *c)
{
    int64_t today = c->wall_us / 1000 / HOUR_MS / DAY_HOURS;

    for (int i = 0; i < SAVES_A_TICK && c->metered.head; i++) {
        struct tenant *tenant = c->metered.head->data;

        if (tenant->meter.save_ms > c->now_ms)
            break;
        usage_close(c, tenant);
        if (tenant->meter.running.sandboxes)
            plan_save(c, tenant);
    }
    if (today != c->usage_pruned_day)
        prune(c, today);
}
