#include "api/cli/describe.h"

char *describe_size(uint64_t mib)
{
    bool whole_gib = mib && mib % 1024 == 0;

    return g_strdup_printf("%" G_GUINT64_FORMAT " %s", whole_gib ? mib / 1024 : mib,
                           whole_gib ? "GiB" : "MiB");
}

const char *describe_target(const PbSandbox *sandbox)
{
    return *sandbox->name ? sandbox->name : sandbox->id;
}

static const char *or_dash(const char *text)
{
    return text && *text ? text : "-";
}

/* Takes the value. */
static void add(table *rows, const char *label, char *value)
{
    table_add(rows, label, or_dash(value), NULL);
    g_free(value);
}

static void add_each(table *rows, const char *label, char **values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        table_add(rows, i ? "" : label, values[i], NULL);
}

static const PbSettings *settings_of(const PbSandbox *sandbox)
{
    static const PbSettings none = PB_INIT(Settings);

    return sandbox->settings ? sandbox->settings : &none;
}

static char *creation_time(const PbSandbox *sandbox)
{
    g_autoptr(GDateTime) time =
        sandbox->created_at ? g_date_time_new_from_unix_utc(sandbox->created_at->seconds) : NULL;

    return time ? g_date_time_format_iso8601(time) : NULL;
}

void describe_sandbox(table *rows, const PbSandbox *sandbox)
{
    const PbSettings *settings = settings_of(sandbox);

    table_add(rows, "Id:", sandbox->id, NULL);
    table_add(rows, "Name:", or_dash(sandbox->name), NULL);
    add(rows, "Kind:", pb_enum_word(PB_TYPE(SandboxKind), sandbox->kind));
    add(rows, "State:", pb_enum_word(PB_TYPE(SandboxState), sandbox->state));
    table_add(rows, "Node:", or_dash(sandbox->node), NULL);
    add(rows, "Created:", creation_time(sandbox));
    table_add(rows, "Template:", settings->template_, NULL);
    table_add(rows, "Digest:", or_dash(sandbox->template_digest), NULL);
    add(rows, "vCPUs:", g_strdup_printf("%g", settings->cpus));
    add(rows, "Memory:", describe_size(settings->memory_mib));
    add(rows, "Disk:", describe_size(settings->disk_mib));
    table_add(rows, "Workdir:", or_dash(settings->workdir), NULL);
    for (size_t i = 0; i < settings->n_env; i++)
        add(rows, i ? "" : "Env:",
            g_strconcat(settings->env[i]->key, "=", settings->env[i]->value, NULL));
}

void describe_isolation(table *rows, const PbIsolation *isolation)
{
    g_autofree char *memory = describe_size(isolation->memory_mib);
    g_autofree char *host_memory = describe_size(isolation->host_memory_limit_mib);
    g_autofree char *disk = describe_size(isolation->disk_mib);

    table_add(rows, "Node:", isolation->node, NULL);
    add(rows, "Accelerator:",
        g_strdup_printf("%s (%s)", isolation->accelerator, isolation->accelerator_reason));
    if (g_str_equal(isolation->accelerator, "emulation"))
        table_add(rows, "", EMULATION_WARNING, NULL);
    add(rows, "Host uid:", isolation->host_uid ? g_strdup_printf("%u", isolation->host_uid) : NULL);
    add(rows, "Limits:",
        g_strdup_printf("%g vCPU, %s of memory (%s with its QEMU), %s of disk", isolation->cpus,
                        memory, host_memory, disk));
    add_each(rows, "Writable:", isolation->writable_paths, isolation->n_writable_paths);
    table_add(rows, "Network:", isolation->network_mode, NULL);
    add_each(rows, "Rules:", isolation->network_rules, isolation->n_network_rules);
}

void describe_list_heading(table *rows)
{
    table_add(rows, "ID", "NAME", "KIND", "STATE", "TEMPLATE", "CPUS", "MEMORY", "NODE", "CREATED",
              NULL);
}

void describe_list_row(table *rows, const PbSandbox *sandbox)
{
    const PbSettings *settings = settings_of(sandbox);
    g_autofree char *kind = pb_enum_word(PB_TYPE(SandboxKind), sandbox->kind);
    g_autofree char *state = pb_enum_word(PB_TYPE(SandboxState), sandbox->state);
    g_autofree char *cpus = g_strdup_printf("%g", settings->cpus);
    g_autofree char *memory = describe_size(settings->memory_mib);
    g_autofree char *created = creation_time(sandbox);

    table_add(rows, sandbox->id, or_dash(sandbox->name), kind, state, settings->template_, cpus,
              memory, or_dash(sandbox->node), or_dash(created), NULL);
}
