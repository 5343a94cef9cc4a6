#include "scheduler/core/tenants/tenant.h"

#include <math.h>

#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/settings.h"

static void set_record(struct tenant *self, PbTenantRecord record)
{
    g_autoptr(PbTenantRecord) old = self->record;
    PbQuotas no_quotas = PB_INIT(Quotas);

    if (!record.quotas)
        record.quotas = &no_quotas;
    if (!record.default_settings)
        record.default_settings = (PbSettings *)&no_settings;
    if (!record.default_timers)
        record.default_timers = (PbTimers *)&no_timers;
    self->record = pb_copy(&record);
}

struct tenant *tenant_get(core *c, const char *name)
{
    struct tenant *self = g_hash_table_lookup(c->tenants, name);
    PbTenantRecord record = PB_INIT(TenantRecord);

    if (self)
        return self;
    self = g_new(struct tenant, 1);
    *self = (struct tenant){ .name = g_strdup(name),
                             .keys = g_ptr_array_new(),
                             .by_affinity = g_hash_table_new(g_str_hash, g_str_equal),
                             .by_token = g_hash_table_new(g_int64_hash, g_int64_equal),
                             .by_age = g_tree_new(sandbox_by_age),
                             .expired = g_tree_new(sandbox_by_worth) };
    record.name = self->name;
    set_record(self, record);
    g_hash_table_insert(c->tenants, self->name, self);
    return self;
}

void tenant_free(void *tenant)
{
    struct tenant *self = tenant;

    g_queue_clear_full(&self->deleters, call_unref);
    g_ptr_array_unref(self->keys);
    g_hash_table_unref(self->by_affinity);
    g_hash_table_unref(self->by_token);
    g_tree_unref(self->by_age);
    g_tree_unref(self->expired);
    pb_free(self->record);
    g_free(self->feed.id);
    g_free(self->name);
    g_free(self);
}

void tenant_load(core *c, const PbTenantRecord *record)
{
    struct tenant *self = tenant_get(c, record->name);
    uint32_t kept_for = tenant_keep_paused_seconds(self);

    c->last_created_us = MAX(c->last_created_us, record->created_us);
    c->queue.stirred = true;
    set_record(self, *record);
    if (kept_for == tenant_keep_paused_seconds(self))
        return;
    for (GTreeNode *each = g_tree_node_first(self->by_age); each; each = g_tree_node_next(each))
        sandbox_schedule(c, g_tree_node_key(each));
}

void tenant_unload(core *c, const char *name)
{
    const struct tenant *self = g_hash_table_lookup(c->tenants, name);

    if (self && !self->keys->len && !g_tree_nnodes(self->by_age))
        g_hash_table_remove(c->tenants, name);
}

struct tenant *tenant_named(const core *c, const call *from, const char *name, GError **err)
{
    struct tenant *found = *name ? g_hash_table_lookup(c->tenants, name) : from->tenant;

    if (found == from->tenant || (found && from->key->role == PB_ROLE_OPERATOR))
        return found;
    fail(err, CODE_NOT_FOUND,
         "there is no tenant %.80s; `paddock whoami` shows yours, and an operator's `paddock "
         "tenant list` shows all",
         name);
    return NULL;
}

bool tenant_check_living(const struct tenant *self, GError **err)
{
    return !self->record->deleting ||
           fail(err, CODE_FAILED_PRECONDITION,
                "tenant %s is being deleted; its name can be used again once that is done",
                self->name);
}

void amount_add(struct amount *self, struct size size, int times)
{
    self->sandboxes += times;
    self->cpu_millis += (int64_t)times * size.cpu_millis;
    self->memory_mib += (int64_t)times * size.memory_mib;
    self->disk_mib += (int64_t)times * size.disk_mib;
}

bool quota_check(const struct tenant *self, struct amount held, struct size size, GError **err)
{
    const PbQuotas *quotas = self->record->quotas;
    const struct {
        const char *name, *unit;
        double scale, limit, held, asked;
    } rows[] = {
        { "sandboxes", "", 1, quotas->sandboxes, held.sandboxes, 1 },
        { "cpus", "", 1000, round(quotas->cpus * 1000), held.cpu_millis, size.cpu_millis },
        { "memory", " MiB", 1, quotas->memory_mib, held.memory_mib, size.memory_mib },
        { "disk", " MiB", 1, quotas->disk_mib, held.disk_mib, size.disk_mib },
    };

    for (const typeof(*rows) *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        if (row->limit == 0 || row->held + row->asked <= row->limit)
            continue;
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "tenant %s's quota on %s is %.10g%s, with %.10g%s taken and %.10g%s more asked "
                    "for; %s, or ask an operator to raise the quota",
                    self->name, row->name, row->limit / row->scale, row->unit,
                    row->held / row->scale, row->unit, row->asked / row->scale, row->unit,
                    row->asked > row->limit
                        ? "ask for less"
                        : "destroy sandboxes that you no longer need, wait for room with --wait");
    }
    return true;
}
