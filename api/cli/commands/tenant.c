/* The tenant group. */
#include "api/cli/base/values.h"
#include "api/cli/options/recipe.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"
#include "common/json/json.h"

#define FIRST_KEY_NAME "admin"

extern const struct command tenant_network_command, tenant_policy_command, tenant_delete_command;

static struct {
    char *sandboxes, *cpus, *memory, *disk, *storage, *rate, *keep_snapshots, *snapshot_age,
        *keep_paused;
    struct recipe_words defaults;
    gboolean no_key, reset_defaults;
} given;

static const GOptionEntry quota_options[] = {
    OPTION_TEXT("quota-sandboxes", &given.sandboxes, "N",
                "How many sandboxes it may hold; 0 lifts any quota"),
    OPTION_TEXT("quota-cpus", &given.cpus, "N", "How many vCPUs they may have in all"),
    OPTION_TEXT("quota-memory", &given.memory, "SIZE", "How much memory"),
    OPTION_TEXT("quota-disk", &given.disk, "SIZE", "How much disk"),
    OPTION_TEXT("quota-storage", &given.storage, "SIZE",
                "How much in snapshots, paused sandboxes and volumes"),
    OPTION_TEXT("quota-rate", &given.rate, "N", "Its requests a second, on each API server"),
    { 0 },
};

static const GOptionEntry default_options[] = {
    OPTION_TEXT("default-template", &given.defaults.template, "NAME",
                "What its new sandboxes start from"),
    OPTION_TEXT("default-cpus", &given.defaults.cpus, "N", "Their vCPUs"),
    OPTION_TEXT("default-memory", &given.defaults.memory, "SIZE", "Their memory"),
    OPTION_TEXT("default-disk", &given.defaults.disk, "SIZE", "Their writable disk"),
    OPTION_FLAG("default-hardened", &given.defaults.hardened, "Harden them all"),
    OPTION_LIST("default-env", &given.defaults.env, "NAME[=VALUE]",
                "A variable for their commands"),
    OPTION_TEXT("default-workdir", &given.defaults.workdir, "DIR", "Where their commands start"),
    OPTION_LIST("default-node-label", &given.defaults.node_labels, "KEY=VALUE",
                "A label that their nodes must have"),
    OPTION_TEXT("default-profile", &given.defaults.network.profile, "PROFILE", "Their network"),
    OPTION_TEXT("default-idle-timeout", &given.defaults.idle_timeout, "TIME",
                "How long they may be idle before they are paused"),
    OPTION_TEXT("default-max-lifetime", &given.defaults.max_lifetime, "TIME", "How long they last"),
    { 0 },
};

static const GOptionEntry create_options[] = {
    OPTION_FLAG("no-key", &given.no_key, "Make no key, and print the name"),
    { 0 },
};

static const GOptionEntry set_options[] = {
    OPTION_TEXT("keep-snapshots", &given.keep_snapshots, "K",
                "Delete each sandbox's snapshots but the newest K, or keep all"),
    OPTION_TEXT("snapshot-max-age", &given.snapshot_age, "TIME",
                "Delete snapshots that are this old, or never"),
    OPTION_TEXT("paused-max-age", &given.keep_paused, "TIME",
                "Expire sandboxes that stay paused this long, or never (30d)"),
    OPTION_FLAG("reset-defaults", &given.reset_defaults, "Forget its defaults first"),
    { 0 },
};

static struct shares shares_of(const PbTenant *tenant)
{
    PbHoldings most = PB_INIT(Holdings);

    if (tenant->quotas) {
        most.sandboxes = tenant->quotas->sandboxes;
        most.cpus = tenant->quotas->cpus;
        most.memory_mib = tenant->quotas->memory_mib;
        most.disk_mib = tenant->quotas->disk_mib;
    }
    return describe_shares(tenant->holdings, &most);
}

static const char *state_of(const PbTenant *tenant)
{
    return tenant->suspended ? "suspended" : "active";
}

static const char *stored_by(const PbTenant *tenant)
{
    return describe_stored(tenant->stored_bytes, tenant->quotas ? tenant->quotas->stored_mib : 0);
}

static const char *retention_of(const PbSnapshotRetention *rule)
{
    return cell(
        "%s kept%s", rule && rule->keep ? cell("the newest %u of each sandbox", rule->keep) : "all",
        rule && rule->max_age_seconds ? cell(" for %s", describe_duration(rule->max_age_seconds))
                                      : "");
}

static void add_tenant(table *rows, const void *message)
{
    const PbTenant *tenant = message;
    uint32_t rate = tenant->quotas ? tenant->quotas->requests_per_second : 0;
    g_autoptr(table) defaults = table_new();

    table_add(rows, "Name:", tenant->name, NULL);
    table_add(rows, "State:", state_of(tenant), NULL);
    describe_time_row(rows, "Created:", tenant->created_at);
    describe_holdings(rows, shares_of(tenant));
    table_add(rows, "Stored:", stored_by(tenant), NULL);
    table_add(rows, "Snapshots:", retention_of(tenant->snapshot_retention), NULL);
    table_add(rows, "Paused:",
              tenant->keep_paused_seconds
                  ? cell("kept for %s", describe_duration(tenant->keep_paused_seconds))
                  : "kept until destroyed",
              NULL);
    table_add(rows, "Requests:", rate ? cell("%u a second", rate) : "no limit", NULL);
    describe_recipe(defaults, tenant->default_settings, tenant->default_timers);
    for (unsigned i = 0; i < defaults->len; i++) {
        char **row = defaults->pdata[i];

        table_add(rows, i ? "" : "Defaults:", cell("%-13s %s", row[0], row[1]), NULL);
    }
}

static void add_tenant_row(table *rows, const void *tenant)
{
    struct shares shares = shares_of(tenant);

    table_add(rows, ((const PbTenant *)tenant)->name, state_of(tenant), shares.sandboxes,
              shares.cpus, shares.memory, shares.disk, stored_by(tenant), NULL);
}

static const struct view tenant_view = { NULL, add_tenant };
static const struct view tenant_list_view = { "NAME STATE SANDBOXES CPUS MEMORY DISK STORED",
                                              add_tenant_row };

/* NULL if it lifts the quota, which leaves the field 0. */
static const char *limit_in(const char *text)
{
    return g_strcmp0(text, "0") == 0 || g_strcmp0(text, "none") == 0 ? NULL : text;
}

static bool read_quotas(PbQuotas *quotas, GError **err)
{
    uint64_t sandboxes = 0, rate = 0;
    uint32_t memory_mib = 0, disk_mib = 0, stored_mib = 0;

    if (!parse_count("--quota-sandboxes", limit_in(given.sandboxes), 0, UINT32_MAX, &sandboxes,
                     err) ||
        !parse_positive("--quota-cpus", limit_in(given.cpus), &quotas->cpus, err) ||
        !parse_size("--quota-memory", limit_in(given.memory), &memory_mib, err) ||
        !parse_size("--quota-disk", limit_in(given.disk), &disk_mib, err) ||
        !parse_size("--quota-storage", limit_in(given.storage), &stored_mib, err) ||
        !parse_count("--quota-rate", limit_in(given.rate), 0, UINT32_MAX, &rate, err))
        return false;
    quotas->sandboxes = sandboxes;
    quotas->memory_mib = memory_mib;
    quotas->disk_mib = disk_mib;
    quotas->stored_mib = stored_mib;
    quotas->requests_per_second = rate;
    quotas->has_sandboxes_case = given.sandboxes ? PB_QUOTAS_SANDBOXES : 0;
    quotas->has_cpus_case = given.cpus ? PB_QUOTAS_CPUS : 0;
    quotas->has_memory_mib_case = given.memory ? PB_QUOTAS_MEMORY_MIB : 0;
    quotas->has_disk_mib_case = given.disk ? PB_QUOTAS_DISK_MIB : 0;
    quotas->has_stored_mib_case = given.storage ? PB_QUOTAS_STORED_MIB : 0;
    quotas->has_requests_per_second_case = given.rate ? PB_QUOTAS_REQUESTS_PER_SECOND : 0;
    return true;
}

static recipe *read_options(PbQuotas *quotas, GError **err)
{
    return read_quotas(quotas, err) ? recipe_read(&given.defaults, "--default-", err) : NULL;
}

static bool make_first_key(const struct invocation *call, client *api, const PbTenant *tenant,
                           GError **err)
{
    PbCreateKeyRequest request = PB_INIT(CreateKeyRequest);

    request.tenant = tenant->name;
    request.name = FIRST_KEY_NAME;
    request.role = PB_ROLE_ADMIN;
    g_autoptr(PbCreateKeyResponse) made = client_call_paced(api, METHOD_CREATE_KEY, &request, err);
    if (!made)
        return fail_within(
            err, "tenant %s was created, but needs `paddock key create --tenant %s --role admin`: ",
            tenant->name, tenant->name);
    if (!call->json) {
        say("created tenant %s; its admin key is shown only this once", tenant->name);
        print_line("%s", made->secret);
        return true;
    }
    json_t *json = pb_to_json(tenant, JSON_PLAIN);
    json_object_update_new(json, pb_to_json(made, JSON_PLAIN));
    print_json(json);
    return true;
}

static bool create(struct invocation *call, GError **err)
{
    PbCreateTenantRequest request = PB_INIT(CreateTenantRequest);
    PbQuotas quotas = PB_INIT(Quotas);
    g_autoptr(recipe) defaults = read_options(&quotas, err);

    if (!defaults || !(request.name = command_operand(call, "tenant", err)))
        return false;
    request.quotas = &quotas;
    request.default_settings = &defaults->settings;
    request.default_timers = &defaults->timers;
    g_autoptr(client) api = client_find(err);
    g_autoptr(PbTenant) tenant = api ? client_call(api, METHOD_CREATE_TENANT, &request, err) : NULL;
    if (!tenant)
        return false;
    if (!given.no_key)
        return make_first_key(call, api, tenant, err);
    print_reply(call->json, tenant, "%s", tenant->name);
    return true;
}

static const struct command create_command = {
    .name = "create",
    .summary = "Create a tenant and print its first admin key",
    .usage = "NAME [OPTIONS]",
    .example = "paddock tenant create acme --quota-sandboxes 50 --quota-memory 64G",
    .options = { quota_options, default_options, create_options },
    .takes_operand = true,
    .run = create,
};

static bool list(struct invocation *call, GError **err)
{
    return list_print(call->json, METHOD_LIST_TENANTS, &tenant_list_view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the tenants, with what they hold of their quotas",
    .usage = "[OPTIONS]",
    .example = "paddock tenant list",
    .run = list,
};

/* Without a name it is the caller's own. */
static bool read_name(const struct invocation *call, char **name, GError **err)
{
    return parse_text("the tenant's name", (char *)call->operand, name, err);
}

static bool show(struct invocation *call, GError **err)
{
    PbGetTenantRequest request = PB_INIT(GetTenantRequest);

    return read_name(call, &request.tenant, err) &&
           client_print(call->json, METHOD_GET_TENANT, &request, &tenant_view, err);
}

static const struct command show_command = {
    .name = "show",
    .summary = "Describe a tenant, by default your own",
    .usage = "[TENANT] [OPTIONS]",
    .example = "paddock tenant show acme",
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = show,
};

/* NULL if none of its fields is set. */
static void *unless_empty(void *message)
{
    return protobuf_c_message_get_packed_size(message) ? message : NULL;
}

/* Zero is refused: someone who writes it may mean either all or none. */
static bool read_retention(PbSnapshotRetention *rule, GError **err)
{
    const char *count = g_strcmp0(given.keep_snapshots, "all") == 0 ? NULL : given.keep_snapshots;
    uint64_t keep = 0;

    if (!parse_count("--keep-snapshots", count, 1, UINT32_MAX, &keep, err))
        return false;
    rule->keep = keep;
    rule->has_keep_case = given.keep_snapshots ? PB_SNAPSHOT_RETENTION_KEEP : 0;
    rule->has_max_age_seconds_case = given.snapshot_age ? PB_SNAPSHOT_RETENTION_MAX_AGE_SECONDS : 0;
    return parse_duration("--snapshot-max-age", given.snapshot_age, &rule->max_age_seconds, err);
}

static bool set(struct invocation *call, GError **err)
{
    PbUpdateTenantRequest request = PB_INIT(UpdateTenantRequest);
    PbQuotas quotas = PB_INIT(Quotas);
    PbSnapshotRetention retention = PB_INIT(SnapshotRetention);
    g_autoptr(recipe) defaults = read_options(&quotas, err);

    if (!defaults || !read_retention(&retention, err) ||
        !parse_duration("--paused-max-age", given.keep_paused, &request.keep_paused_seconds, err))
        return false;
    request.keeping_paused_case =
        given.keep_paused ? PB_UPDATE_TENANT_REQUEST_KEEP_PAUSED_SECONDS : 0;
    request.snapshot_retention = unless_empty(&retention);
    request.quotas = unless_empty(&quotas);
    request.default_settings = unless_empty(&defaults->settings);
    request.default_timers = unless_empty(&defaults->timers);
    request.reset_defaults = given.reset_defaults;
    if (!unless_empty(&request))
        return fail(err, CODE_INVALID_ARGUMENT, NOTHING_TO_CHANGE("tenant set"));
    return read_name(call, &request.tenant, err) &&
           client_print(call->json, METHOD_UPDATE_TENANT, &request, &tenant_view, err);
}

static const struct command set_command = {
    .name = "set",
    .summary = "Change a tenant's defaults or, as an operator, its quotas",
    .usage = "[TENANT] OPTIONS",
    .example = "paddock tenant set acme --quota-cpus 32 --default-idle-timeout 10m",
    .options = { quota_options, default_options, set_options },
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = set,
};

static bool set_suspended(const struct invocation *call, bool suspended, GError **err)
{
    PbUpdateTenantRequest request = PB_INIT(UpdateTenantRequest);

    if (!(request.tenant = command_operand(call, "tenant", err)))
        return false;
    request.suspension_case = PB_UPDATE_TENANT_REQUEST_SUSPENDED;
    request.suspended = suspended;
    g_autoptr(PbTenant) tenant = client_call_once(METHOD_UPDATE_TENANT, &request, err);
    if (tenant)
        print_reply(call->json, tenant, "%s is %s", tenant->name, state_of(tenant));
    return tenant != NULL;
}

static bool suspend(struct invocation *call, GError **err)
{
    return set_suspended(call, true, err);
}

static const struct command suspend_command = {
    .name = "suspend",
    .summary = "Stop a tenant's keys from working, and keep its sandboxes",
    .usage = "TENANT [OPTIONS]",
    .example = "paddock tenant suspend acme",
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = suspend,
};

static bool resume(struct invocation *call, GError **err)
{
    return set_suspended(call, false, err);
}

static const struct command resume_command = {
    .name = "resume",
    .summary = "Lift a suspension",
    .usage = "TENANT [OPTIONS]",
    .example = "paddock tenant resume acme",
    .takes_operand = true,
    .operand_kind = "TENANT",
    .run = resume,
};

const struct command tenant_command = {
    .name = "tenant",
    .summary = "Manage tenants, their quotas and their defaults",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock tenant create acme",
    .commands = COMMANDS(&create_command, &list_command, &show_command, &set_command,
                         &tenant_network_command, &tenant_policy_command, &suspend_command,
                         &resume_command, &tenant_delete_command),
};
