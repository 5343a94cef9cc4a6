#include "api/cli/sandbox_options.h"

#include "api/cli/values.h"

static struct {
    char *name;
    gboolean explain;
    char *template;
    char *cpus;
    char *memory;
    char *disk;
} given;

const GOptionEntry name_options[] = {
    OPTION_TEXT("name", &given.name, "NAME", "The sandbox's name"),
    { 0 },
};

const GOptionEntry explain_options[] = {
    OPTION_FLAG("explain", &given.explain, "Report how the sandbox is isolated"),
    { 0 },
};

const GOptionEntry settings_options[] = {
    OPTION_TEXT("template", &given.template, "NAME", "What a new sandbox starts from (base)"),
    OPTION_TEXT("cpus", &given.cpus, "N", "Its vCPUs, which may be a fraction (1)"),
    OPTION_TEXT("memory", &given.memory, "SIZE", "Its memory, such as 2G (512M)"),
    OPTION_TEXT("disk", &given.disk, "SIZE", "Its writable disk (4G)"),
    { 0 },
};

bool read_target(const struct invocation *call, char **target, GError **err)
{
    if (given.name && call->operand)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "both --name and \"%s\" say which sandbox; give one of them", call->operand);
    *target = given.name ? given.name : (char *)call->operand;
    /* An unset shell variable must not select some other sandbox. */
    if (*target && !**target)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the sandbox's name is empty; give a name or an id");
    return true;
}

char *require_target(const struct invocation *call, GError **err)
{
    char *target = NULL;

    if (!read_target(call, &target, err))
        return NULL;
    if (!target)
        fail(err, CODE_INVALID_ARGUMENT,
             "no sandbox was named; give --name NAME or an id from `paddock list`");
    return target;
}

bool explain_asked(void)
{
    return given.explain;
}

bool read_settings(PbSettings *settings, GError **err)
{
    if (given.template)
        settings->template_ = given.template;
    return parse_positive("--cpus", given.cpus, &settings->cpus, err) &&
           parse_size("--memory", given.memory, &settings->memory_mib, err) &&
           parse_size("--disk", given.disk, &settings->disk_mib, err);
}

GPtrArray *read_env(char **words, const ProtobufCMessageDescriptor *entry_type, GError **err)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(pb_free);

    for (; words && *words; words++) {
        g_autofree char *name = g_strndup(*words, strcspn(*words, "="));
        const char *equals = strchr(*words, '=');
        const char *value = equals ? equals + 1 : g_getenv(name);

        if (!*name) {
            fail(err, CODE_INVALID_ARGUMENT, "--env: the name is empty; write NAME=VALUE");
            return NULL;
        }
        if (!value) {
            fail(err, CODE_INVALID_ARGUMENT, "--env: %s is not set here; write %s=VALUE", name,
                 name);
            return NULL;
        }
        /* Every map<string, string> has entries of this shape. */
        PbSettingsEnvEntry entry = { PROTOBUF_C_MESSAGE_INIT(entry_type), name, (char *)value };
        g_ptr_array_add(entries, pb_copy(&entry));
    }
    return g_steal_pointer(&entries);
}
