/* Creating, showing and changing tenants. */
#include <math.h>

#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/network/profile.h"
#include "scheduler/core/record.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/snapshots/retention.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/tenants/tenant.h"

#define CPUS_QUOTA_MIN 0.001

static void *describe(const void *value)
{
    const struct tenant *self = value;
    PbTenant tenant = PB_INIT(Tenant);
    PbHoldings holdings = holdings_of(self->holdings);
    PbTimestamp created = timestamp_of(self->record->created_us);

    tenant.name = self->name;
    tenant.suspended = self->record->suspended;
    tenant.quotas = self->record->quotas;
    tenant.default_settings = self->record->default_settings;
    tenant.default_timers = self->record->default_timers;
    tenant.holdings = &holdings;
    tenant.created_at = &created;
    tenant.keep_paused_seconds = tenant_keep_paused_seconds(self);
    tenant.snapshot_retention = self->record->snapshot_retention;
    return pb_copy(&tenant);
}

static PbTenant *describe_fully(const core *c, const struct tenant *self)
{
    PbTenant *tenant = describe(self);

    tenant->stored_bytes = stored_bytes(c, self->name);
    return tenant;
}

static bool change_quotas(PbQuotas *quotas, const PbQuotas *asked, GError **err)
{
/* A limit of 0 is stored as none. */
#define CHANGE(field)                                                                              \
    if (asked->has_##field##_case) {                                                               \
        quotas->field = asked->field;                                                              \
        quotas->has_##field##_case = asked->field != 0 ? asked->has_##field##_case : 0;            \
    }

    if (!asked)
        return true;
    if (!isfinite(asked->cpus) || (asked->cpus != 0 && asked->cpus < CPUS_QUOTA_MIN))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a quota of %g cpus is not possible; give at least %g, or 0 for no limit",
                    asked->cpus, CPUS_QUOTA_MIN);
    CHANGE(sandboxes)
    CHANGE(cpus)
    CHANGE(memory_mib)
    CHANGE(disk_mib)
    CHANGE(stored_mib)
    CHANGE(requests_per_second)
    return true;
}

/* Lays the changes over the record, whose defaults may be NULL, and stores the result. */
static bool store_changed(core *c, PbTenantRecord record, const PbQuotas *asked_quotas,
                          const PbSettings *asked_settings, const PbTimers *asked_timers,
                          GError **err)
{
    PbQuotas quotas = record.quotas ? *record.quotas : (PbQuotas)PB_INIT(Quotas);
    PbTimers timers =
        timers_overlay(record.default_timers ? *record.default_timers : no_timers, asked_timers);
    g_autoptr(PbSettings) settings = settings_overlay(
        record.default_settings ? record.default_settings : &no_settings, asked_settings, err);

    if (!settings || !profile_check(c, record.name, settings->network, err) ||
        !change_quotas(&quotas, asked_quotas, err))
        return false;
    if (settings->n_grants || settings->n_volumes)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a %s cannot be a default; each sandbox names its own",
                    settings->n_grants ? "grant" : "volume");
    if (*settings->snapshot || settings->disk_only)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "snapshot and disk_only cannot be defaults, though a default template may be a "
                    "snapshot");
    record.quotas = &quotas;
    record.default_settings = settings;
    record.default_timers = &timers;
    store_tenant(c, &record);
    return true;
}

bool handle_create_tenant(core *c, call *from, const PbCreateTenantRequest *request, GError **err)
{
    const struct tenant *taken = g_hash_table_lookup(c->tenants, request->name);
    PbTenantRecord record = PB_INIT(TenantRecord);

    if (!name_check("tenant", request->name, err) || (taken && !tenant_check_living(taken, err)) ||
        !check_store(c, err))
        return false;
    if (taken && (!*from->call_id || !g_str_equal(taken->record->call_id, from->call_id)))
        return fail(err, CODE_ALREADY_EXISTS,
                    "there is already a tenant %s; choose another name, or change it with "
                    "`paddock tenant set`",
                    taken->name);
    record.name = request->name;
    record.created_us = new_created_us(c);
    record.call_id = from->call_id;
    if (!taken && !store_changed(c, record, request->quotas, request->default_settings,
                                 request->default_timers, err))
        return false;

    g_autoptr(PbTenant) reply = describe(tenant_get(c, request->name));
    return reply_when_stored(c, from, reply);
}

bool handle_get_tenant(core *c, call *from, const PbGetTenantRequest *request, GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);
    g_autoptr(PbTenant) reply = tenant ? describe_fully(c, tenant) : NULL;

    return reply && call_reply(c, from, reply);
}

bool handle_list_tenants(core *c, call *from, const PbListTenantsRequest *request, GError **err)
{
    g_auto(page) found = page_begin(request->page_size);
    PbListTenantsResponse reply = PB_INIT(ListTenantsResponse);

    reply.next_page_token = page_by_name(&found, c->tenants, request->page_token, describe);
    LIST_LEND(&reply, tenants, found.items);
    for (size_t i = 0; i < reply.n_tenants; i++)
        reply.tenants[i]->stored_bytes = stored_bytes(c, reply.tenants[i]->name);
    return call_reply(c, from, &reply);
}

static bool check_update(const core *c, const call *from, const struct tenant *tenant,
                         const PbUpdateTenantRequest *request, GError **err)
{
    bool sets_quotas =
        request->quotas && protobuf_c_message_get_packed_size(&request->quotas->base);

    if ((sets_quotas || request->suspension_case) && from->key->role < PB_ROLE_OPERATOR)
        return fail(err, CODE_PERMISSION_DENIED,
                    "only an operator may change a tenant's quotas or suspend it; an admin may "
                    "change its defaults");
    return tenant_check_living(tenant, err) &&
           (!request->suspended || check_operator_remains(c, NULL, tenant, err)) &&
           check_store(c, err);
}

bool handle_update_tenant(core *c, call *from, const PbUpdateTenantRequest *request, GError **err)
{
    const struct tenant *tenant = tenant_named(c, from, request->tenant, err);
    if (!tenant || !check_update(c, from, tenant, request, err))
        return false;
    PbTenantRecord record = *tenant->record;
    PbSnapshotRetention retention =
        retention_overlay(record.snapshot_retention, request->snapshot_retention);

    record.snapshot_retention = retention.keep || retention.max_age_seconds ? &retention : NULL;
    if (request->suspension_case)
        record.suspended = request->suspended;
    if (request->keeping_paused_case) {
        record.keeping_paused_case = PB_TENANT_RECORD_KEEP_PAUSED_SECONDS;
        record.keep_paused_seconds = request->keep_paused_seconds;
    }
    if (request->reset_defaults) {
        record.default_settings = NULL;
        record.default_timers = NULL;
    }
    if (!store_changed(c, record, request->quotas, request->default_settings,
                       request->default_timers, err))
        return false;
    forget_when_stored(c, FORGET_TENANT, tenant->name);
    for (unsigned i = 0; request->suspended && i < tenant->keys->len; i++)
        forget_when_stored(c, FORGET_KEY, ((const PbKeyRecord *)tenant->keys->pdata[i])->id);

    g_autoptr(PbTenant) reply = describe_fully(c, tenant);
    return reply_when_stored(c, from, reply);
}
