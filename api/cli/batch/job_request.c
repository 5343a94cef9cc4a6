#include "api/cli/batch/job_request.h"

#include "api/cli/base/pairs.h"
#include "api/cli/base/values.h"
#include "api/cli/options/mounts.h"
#include "common/base/validate.h"
#include "common/network/entry.h"
#include "common/run/request.h"

char *job_scalar(const json_t *value)
{
    const char *text = json_string_value(value);

    if (json_is_number(value))
        return json_dumps(value, JSON_ENCODE_ANY | JSON_SHORT_REALS);
    return text && strlen(text) == json_string_length(value) ? g_strdup(text) : NULL;
}

/* Each of these gives the value of the API's field. */

static json_t *as_size(const char *key, json_t *value, GError **err)
{
    g_autofree char *text = job_scalar(value);
    uint32_t mib = 0;

    return parse_size(key, text ?: "", &mib, err) ? json_integer(mib) : NULL;
}

static json_t *as_cpus(const char *key, json_t *value, GError **err)
{
    g_autofree char *text = job_scalar(value);
    double cpus = 0;

    return parse_positive(key, text ?: "", &cpus, err) ? json_real(cpus) : NULL;
}

static json_t *as_seconds(const char *key, json_t *value, GError **err)
{
    g_autofree char *text = job_scalar(value);
    double seconds = 0;

    return parse_seconds(key, text ?: "", &seconds, err) ? json_real(seconds) : NULL;
}

static json_t *as_bytes(const char *key, json_t *value, GError **err)
{
    if (!json_is_string(value)) {
        fail(err, CODE_INVALID_ARGUMENT, "%s: expected a string", key);
        return NULL;
    }
    g_autofree char *encoded =
        g_base64_encode((const uint8_t *)json_string_value(value), json_string_length(value));
    return json_string(encoded);
}

static json_t *as_mode(const char *key, json_t *value, GError **err)
{
    g_autofree char *text = job_scalar(value);
    unsigned mode = 0;

    return parse_word(key, text ?: "", PB_TYPE(NetworkMode), &mode, err)
               ? json_pack("{si}", "mode", mode)
               : NULL;
}

static json_t *as_part_of_policy(const char *key, json_t *value, GError **err)
{
    return json_pack("{sO}", key, value);
}

static json_t *as_mounts(const char *key, json_t *value, GError **err)
{
    g_autoptr(json_t) mounts = json_array();

    if (!json_is_array(value)) {
        fail(err, CODE_INVALID_ARGUMENT, "%s: expected an array, such as [\"data:/data\"]", key);
        return NULL;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        g_autofree char *text = job_scalar(json_array_get(value, i));
        g_autoptr(PbVolumeMount) mount = mount_parse(key, text ?: "", err);

        if (!mount)
            return NULL;
        json_array_append_new(mounts, pb_to_json(mount, JSON_PLAIN));
    }
    return g_steal_pointer(&mounts);
}

static const struct field {
    const char *key;
    const char *api_name; /* NULL if the request has no use for it */
    bool is_setting;
    json_t *(*convert)(const char *key, json_t *value, GError **err); /* NULL if none is needed */
} fields[] = {
    { "id" },
    { "cmd", "cmd" },
    { "argv", "argv" },
    { "env", "env" },
    { "workdir", "workdir" },
    { "language", "language" },
    { "ensure", "ensure" },
    { "user", "user" },
    { "stdin", "stdin", false, as_bytes },
    { "stdin_base64", "stdin" },
    { "timeout", "timeout_seconds", false, as_seconds },
    { "labels", "labels" },
    { "template", "template", true },
    { "disk_only", "disk_only", true },
    { "cpus", "cpus", true, as_cpus },
    { "memory", "memory_mib", true, as_size },
    { "disk", "disk_mib", true, as_size },
    { "node_labels", "node_labels", true },
    { "network", "network", true, as_mode },
    { "allow", "network", true, as_part_of_policy },
    { "deny", "network", true, as_part_of_policy },
    { "profile", "network", true, as_part_of_policy },
    { "packages", "packages" },
    { "grants", "grants", true },
    { "volumes", "volumes", true, as_mounts },
};

static const struct field *find_field(const char *key, GError **err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (g_str_equal(key, fields[i].key))
            return &fields[i];
    g_autoptr(GString) known = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        g_string_append_printf(known, " %s", fields[i].key);
    fail(err, CODE_INVALID_ARGUMENT, "unknown field \"%.64s\"; a job has:%s", key, known->str);
    return NULL;
}

/* A job's variables and labels join the defaults; any other value replaces its default. */
static bool apply(json_t *request, const char *key, json_t *value, GError **err)
{
    const struct field *field = find_field(key, err);

    if (!field || !field->api_name || json_is_null(value))
        return field != NULL;
    json_t *into = field->is_setting ? json_object_get(request, "settings") : request;
    json_t *converted = field->convert ? field->convert(key, value, err) : json_incref(value);
    if (!converted)
        return false;
    g_autoptr(json_t) change = json_pack("{so}", field->api_name, converted);
    json_object_update_recursive(into, change);
    return true;
}

static bool check_entries(const char *what, char *const *entries, size_t count, GError **err)
{
    struct net_entry entry;

    for (size_t i = 0; i < count; i++)
        if (!entry_parse(entries[i], &entry, err))
            return fail_within(err, "%s: ", what);
    return true;
}

static bool check_network(const PbNetworkPolicy *policy, GError **err)
{
    return !policy || (check_entries("allow", policy->allow, policy->n_allow, err) &&
                       check_entries("deny", policy->deny, policy->n_deny, err));
}

static bool check(PbRunRequest *request, GError **err)
{
    const PbSettings *settings = request->settings;

    return command_prepare(request, err) && check_network(settings->network, err) &&
           size_check(settings->cpus, settings->memory_mib, settings->disk_mib, err) &&
           pairs_check_labels("labels", PAIRS_OF(request, labels), err) &&
           pairs_check_labels("node_labels", PAIRS_OF(settings, node_labels), err);
}

static bool apply_all(json_t *request, const json_t *job, GError **err)
{
    const char *key;
    json_t *value;

    if (json_is_string(json_object_get(job, "stdin")) &&
        json_is_string(json_object_get(job, "stdin_base64")))
        return fail(err, CODE_INVALID_ARGUMENT, "both stdin and stdin_base64 are given; keep one");
    json_object_foreach((json_t *)job, key, value)
    {
        if (!apply(request, key, value, err))
            return false;
    }
    return true;
}

GBytes *job_request(const json_t *job, const json_t *defaults, GError **err)
{
    g_autoptr(json_t) json = json_deep_copy(defaults);
    g_autoptr(PbRunRequest) request =
        apply_all(json, job, err) ? pb_from_json(PB_TYPE(RunRequest), json, err) : NULL;

    return request && check(request, err) ? pb_pack(request) : NULL;
}
