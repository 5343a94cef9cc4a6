#include "api/cli/views/describe.h"
#include "api/cli/options/mounts.h"
#include "api/cli/views/network.h"
#include "common/network/companion.h"
#include "common/policy/charter.h"

const char *or_dash(const char *text)
{
    return text && *text ? text : "-";
}

const char *describe_size(uint64_t mib)
{
    bool whole_gib = mib && mib % 1024 == 0;

    return cell("%" G_GUINT64_FORMAT " %s", whole_gib ? mib / 1024 : mib,
                whole_gib ? "GiB" : "MiB");
}

const char *describe_bytes(uint64_t bytes)
{
    g_autofree char *size = g_format_size_full(bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autoptr(GString) plain = g_string_new(size);

    /* GLib parts the number from its unit with a no-break space. */
    g_string_replace(plain, "\xc2\xa0", " ", 0);
    return cell("%s", plain->str);
}

const char *describe_stored(uint64_t bytes, uint64_t quota_mib)
{
    return quota_mib ? cell("%s of %s", describe_bytes(bytes), describe_size(quota_mib))
                     : describe_bytes(bytes);
}

const char *describe_duration(uint32_t seconds)
{
    static const struct {
        char letter;
        uint32_t seconds;
    } units[] = { { 'd', 86400 }, { 'h', 3600 }, { 'm', 60 }, { 's', 1 } };
    size_t unit = 0;

    while (seconds % units[unit].seconds)
        unit++;
    return seconds ? cell("%u%c", seconds / units[unit].seconds, units[unit].letter) : "never";
}

char *describe_time(const PbTimestamp *time, const char *unset)
{
    g_autoptr(GDateTime) date = time ? g_date_time_new_from_unix_utc(time->seconds) : NULL;

    return date ? g_date_time_format_iso8601(date) : g_strdup(unset);
}

const char *describe_sandbox_count(size_t count)
{
    return cell("%zu sandbox%s", count, count == 1 ? "" : "es");
}

void say_pending(uint32_t sandboxes)
{
    if (sandboxes)
        say("%s will follow only once their nodes can be reached",
            describe_sandbox_count(sandboxes));
}

char *describe_labels(pair *const *labels, size_t count)
{
    GString *text = g_string_new(count ? "" : "-");

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s=%s", i ? "," : "", labels[i]->key, labels[i]->value);
    return g_string_free(text, FALSE);
}

const char *describe_target(const PbSandbox *sandbox)
{
    return *sandbox->name ? sandbox->name : sandbox->id;
}

void describe_each(table *rows, const char *label, char **values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add(rows, i ? "" : label, values[i], NULL);
}

void describe_pairs(table *rows, const char *label, pair *const *entries, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add(rows, i ? "" : label, cell("%s=%s", entries[i]->key, entries[i]->value), NULL);
}

void describe_time_row(table *rows, const char *label, const PbTimestamp *time)
{
    g_autofree char *text = describe_time(time, NULL);

    if (text)
        table_add(rows, label, text, NULL);
}

static const PbSettings *or_no_settings(const PbSettings *settings)
{
    static const PbSettings none = PB_INIT(Settings);

    return settings ? settings : &none;
}

void describe_recipe(table *rows, const PbSettings *settings, const PbTimers *timers)
{
    settings = or_no_settings(settings);
    if (*settings->template_)
        table_add(rows, "Template:", settings->template_, NULL);
    if (*settings->snapshot)
        table_add(rows, "Snapshot:",
                  cell("%s%s", settings->snapshot, settings->disk_only ? " (disk only)" : ""),
                  NULL);
    if (settings->cpus != 0)
        table_add(rows, "vCPUs:", cell("%g", settings->cpus), NULL);
    if (settings->memory_mib)
        table_add(rows, "Memory:", describe_size(settings->memory_mib), NULL);
    if (settings->disk_mib)
        table_add(rows, "Disk:", describe_size(settings->disk_mib), NULL);
    if (*settings->workdir)
        table_add(rows, "Workdir:", settings->workdir, NULL);
    for (size_t i = 0; i < settings->n_volumes; i++)
        table_add(rows, i ? "" : "Volumes:", mount_describe(settings->volumes[i]), NULL);
    describe_each(rows, "Grants:", settings->grants, settings->n_grants);
    if (settings->hardened)
        table_add(rows, "Hardened:", "yes", NULL);
    describe_each(rows, "Programs:", settings->programs, settings->n_programs);
    g_autoptr(charter) document = *settings->policy ? charter_read(settings->policy, NULL) : NULL;

    if (*settings->policy)
        table_add(rows, "Policy:", document ? document->name : "yes", NULL);
    describe_policy(rows, settings->network);
    describe_pairs(rows, "Env:", PAIRS_OF(settings, env));
    describe_pairs(rows, "Node labels:", PAIRS_OF(settings, node_labels));
    if (timers && timers->idle_case)
        table_add(rows, "Idle timeout:", describe_duration(timers->idle_timeout_seconds), NULL);
    if (timers && timers->lifetime_case)
        table_add(rows, "Max lifetime:", describe_duration(timers->max_lifetime_seconds), NULL);
}

void describe_isolation(table *rows, const PbIsolation *isolation)
{
    if (*isolation->template_)
        table_add(rows,
                  "Template:", cell("%s (%s)", isolation->template_, isolation->template_reason),
                  NULL);
    table_add(rows, "Node:", isolation->node, NULL);
    table_add(rows, "Accelerator:",
              cell("%s (%s)", isolation->accelerator, isolation->accelerator_reason), NULL);
    if (g_str_equal(isolation->accelerator, "emulation"))
        table_add(rows, "", EMULATION_WARNING, NULL);
    table_add(rows, "Host uid:", isolation->host_uid ? cell("%u", isolation->host_uid) : "-", NULL);
    table_add(rows, "Limits:",
              cell("%g vCPU, %s of memory (%s with its QEMU), %s of disk", isolation->cpus,
                   describe_size(isolation->memory_mib),
                   describe_size(isolation->host_memory_limit_mib),
                   describe_size(isolation->disk_mib)),
              NULL);
    describe_each(rows, "Writable:", isolation->writable_paths, isolation->n_writable_paths);
    describe_network(rows, isolation->network);
    describe_each(rows, "Rules:", isolation->network_rules, isolation->n_network_rules);
}

static const char *share_of_count(double used, double most)
{
    return most != 0 ? cell("%.10g of %.10g", used, most) : cell("%.10g", used);
}

static const char *share_of_size(uint64_t used, uint64_t most)
{
    return most ? cell("%s of %s", describe_size(used), describe_size(most)) : describe_size(used);
}

struct shares describe_shares(const PbHoldings *used, const PbHoldings *most)
{
    static const PbHoldings none = PB_INIT(Holdings);

    used = used ?: &none;
    most = most ?: &none;
    return (struct shares){
        share_of_count(used->sandboxes, most->sandboxes),
        share_of_count(used->cpus, most->cpus),
        share_of_size(used->memory_mib, most->memory_mib),
        share_of_size(used->disk_mib, most->disk_mib),
    };
}

void describe_holdings(table *rows, struct shares shares)
{
    table_add(rows, "Sandboxes:", shares.sandboxes, NULL);
    table_add(rows, "vCPUs:", shares.cpus, NULL);
    table_add(rows, "Memory:", shares.memory, NULL);
    table_add(rows, "Disk:", shares.disk, NULL);
}

static const char *describe_recovery(const PbRecovery *recovery)
{
    g_autofree char *saved = describe_time(recovery->saved_at, "-");
    int64_t seconds = recovery->lost_at && recovery->saved_at
                          ? MAX(recovery->lost_at->seconds - recovery->saved_at->seconds, 0)
                          : 0;
    int64_t unit = seconds < 120 ? 1 : seconds < 7200 ? 60 : 3600;

    return cell("as it was at %s, %s before node %s was lost", saved,
                describe_duration(MAX(seconds / unit, 1) * unit), recovery->node);
}

void say_recovery(const PbSandbox *sandbox)
{
    if (sandbox && sandbox->recovery && sandbox->recovery->news)
        say("%s has come back from its last snapshot or pause, %s; what it did later is gone",
            describe_target(sandbox), describe_recovery(sandbox->recovery));
}

static void add_sandbox(table *rows, const void *message)
{
    const PbSandbox *sandbox = message;

    table_add(rows, "Id:", sandbox->id, NULL);
    table_add(rows, "Name:", or_dash(sandbox->name), NULL);
    table_add(rows, "Kind:", describe_word(PB_TYPE(SandboxKind), sandbox->kind), NULL);
    table_add(rows, "State:", describe_word(PB_TYPE(SandboxState), sandbox->state), NULL);
    table_add(rows, "Node:", or_dash(sandbox->node), NULL);
    table_add(rows, "Owner:", or_dash(sandbox->owner), NULL);
    if (sandbox->companion)
        table_add(
            rows, "Serves:",
            cell("%s, as %s" COMPANION_DOMAIN, sandbox->companion->of, sandbox->companion->host),
            NULL);
    describe_time_row(rows, "Created:", sandbox->created_at);
    describe_time_row(rows, "Stored:", sandbox->stored_at);
    describe_time_row(rows, "Expires:", sandbox->expires_at);
    if (sandbox->recovery)
        table_add(rows, "Recovered:", describe_recovery(sandbox->recovery), NULL);
    describe_pairs(rows, "Labels:", PAIRS_OF(sandbox, labels));
    describe_recipe(rows, sandbox->settings, sandbox->timers);
    table_add(rows, "Digest:", or_dash(sandbox->template_digest), NULL);
}

const struct view sandbox_view = { NULL, add_sandbox };

static void add_sandbox_row(table *rows, const void *message)
{
    const PbSandbox *sandbox = message;
    const PbSettings *settings = or_no_settings(sandbox->settings);
    g_autofree char *created = describe_time(sandbox->created_at, "-");
    g_autofree char *labels = describe_labels(PAIRS_OF(sandbox, labels));

    table_add(rows, sandbox->id, or_dash(sandbox->name),
              describe_word(PB_TYPE(SandboxKind), sandbox->kind),
              describe_word(PB_TYPE(SandboxState), sandbox->state), settings->template_,
              cell("%g", settings->cpus), describe_size(settings->memory_mib),
              or_dash(sandbox->node), created, labels, NULL);
}

const struct view sandbox_list_view = {
    "ID NAME KIND STATE TEMPLATE CPUS MEMORY NODE CREATED LABELS", add_sandbox_row
};

static void add_key_row(table *rows, const void *message)
{
    const PbKey *key = message;
    g_autofree char *created = describe_time(key->created_at, "-");
    g_autofree char *expires = describe_time(key->expires_at, "never");

    table_add(rows, key->id, key->name, describe_word(PB_TYPE(Role), key->role), created, expires,
              NULL);
}

const struct view key_list_view = { "ID NAME ROLE CREATED EXPIRES", add_key_row };
