#include "scheduler/core/settings.h"

#include <math.h>

#include "common/base/defaults.h"
#include "common/base/validate.h"
#include "scheduler/core/sandbox.h"

#define CPUS_MIN 0.1
#define MEMORY_MIB_MIN 128
#define ENV_BYTES_MAX ((size_t)64 << 10)
#define NAME_LENGTH_MAX 63

bool is_sandbox_id(const char *text)
{
    return g_str_has_prefix(text, SANDBOX_ID_PREFIX) &&
           strspn(text + strlen(SANDBOX_ID_PREFIX), "0123456789abcdef") == 2 * SANDBOX_ID_BYTES &&
           !text[SANDBOX_ID_SIZE - 1];
}

bool name_check(const char *what, const char *name, GError **err)
{
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "._-");

    if (!g_ascii_isalnum(*name) || name[length] || length > NAME_LENGTH_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%.80s\" is not a %s name; use 1 to %d letters, digits, '.', '_' and '-', "
                    "starting with a letter or digit",
                    name, what, NAME_LENGTH_MAX);
    if (is_sandbox_id(name))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%s\" has the form of a sandbox id; choose another name", name);
    return true;
}

static bool check_size(const PbSettings *settings, GError **err)
{
    if (!isfinite(settings->cpus) || settings->cpus < CPUS_MIN)
        return fail(err, CODE_INVALID_ARGUMENT, "cpus: %g is not possible; ask for at least %g",
                    settings->cpus, CPUS_MIN);
    if (settings->memory_mib < MEMORY_MIB_MIN)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "memory: %u MiB is too little; ask for at least %d MiB", settings->memory_mib,
                    MEMORY_MIB_MIN);
    if (settings->disk_mib < DISK_MIB_MIN)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "disk: %u MiB is too little; ask for at least %d MiB", settings->disk_mib,
                    DISK_MIB_MIN);
    return true;
}

static bool check_env(const PbSettings *settings, GError **err)
{
    size_t bytes = 0;

    for (size_t i = 0; i < settings->n_env; i++) {
        const PbSettingsEnvEntry *entry = settings->env[i];

        if (!env_check(entry->key, entry->value, err))
            return false;
        bytes += strlen(entry->key) + strlen("=") + strlen(entry->value);
    }
    return bytes <= ENV_BYTES_MAX ||
           fail(err, CODE_INVALID_ARGUMENT,
                "env: %zu bytes is over a sandbox's limit of %zu KiB; keep large values in files",
                bytes, ENV_BYTES_MAX >> 10);
}

static int by_key(const void *a, const void *b)
{
    return strcmp((*(PbSettingsEnvEntry *const *)a)->key, (*(PbSettingsEnvEntry *const *)b)->key);
}

/* Sorted by name. As in any protobuf map, the last value for a name wins. */
static GPtrArray *sorted_env(const PbSettings *settings)
{
    GPtrArray *env = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) all = g_ptr_array_new();

    for (size_t i = 0; i < settings->n_env; i++)
        g_ptr_array_add(all, settings->env[i]);
    g_ptr_array_sort(all, by_key);
    for (unsigned i = 0; i < all->len; i++) {
        const PbSettingsEnvEntry *entry = all->pdata[i];
        PbSettingsEnvEntry plain = PB_INIT(SettingsEnvEntry);

        plain.key = entry->key;
        plain.value = entry->value;
        if (i + 1 == all->len || by_key(&all->pdata[i], &all->pdata[i + 1]) != 0)
            g_ptr_array_add(env, g_memdup2(&plain, sizeof plain));
    }
    return env;
}

PbSettings *settings_resolve(const PbSettings *given, GError **err)
{
    static const PbSettings none = PB_INIT(Settings);
    PbSettings settings = none;

    if (!given)
        given = &none;
    settings.template_ = *given->template_ ? given->template_ : DEFAULT_TEMPLATE;
    settings.cpus = given->cpus != 0 ? given->cpus : DEFAULT_CPUS;
    settings.memory_mib = given->memory_mib ? given->memory_mib : DEFAULT_MEMORY_MIB;
    settings.disk_mib = given->disk_mib ? given->disk_mib : DEFAULT_DISK_MIB;
    settings.workdir = given->workdir;
    if (!check_size(&settings, err) || !check_env(given, err) ||
        !workdir_check(given->workdir, err))
        return NULL;
    g_autoptr(GPtrArray) env = sorted_env(given);
    settings.n_env = env->len;
    settings.env = (PbSettingsEnvEntry **)env->pdata;
    settings.cpus = round(settings.cpus * 1000) / 1000;
    return pb_copy(&settings);
}

struct size settings_size(const PbSettings *resolved)
{
    double cpu_millis = round(resolved->cpus * 1000);

    return (struct size){ (uint32_t)MIN(cpu_millis, UINT32_MAX), resolved->memory_mib,
                          resolved->disk_mib };
}

static bool match_env(const PbSettings *wanted, const PbSettings *has, GError **err)
{
    for (size_t i = 0; i < wanted->n_env; i++) {
        const PbSettingsEnvEntry *entry = wanted->env[i];
        PbSettingsEnvEntry *const *found =
            has->n_env ? bsearch(&entry, has->env, has->n_env, sizeof(void *), by_key) : NULL;

        if (!found)
            return fail(err, CODE_FAILED_PRECONDITION, "env %.64s unset, not \"%.64s\"", entry->key,
                        entry->value);
        if (!g_str_equal((*found)->value, entry->value))
            return fail(err, CODE_FAILED_PRECONDITION, "env %.64s \"%.64s\", not \"%.64s\"",
                        entry->key, (*found)->value, entry->value);
    }
    return true;
}

static bool match(const PbSettings *given, const PbSettings *wanted, const PbSettings *has,
                  GError **err)
{
    enum code code = CODE_FAILED_PRECONDITION;

    if (*given->template_ && !g_str_equal(wanted->template_, has->template_))
        return fail(err, code, "template \"%s\", not \"%.80s\"", has->template_, wanted->template_);
    if (given->cpus != 0 && wanted->cpus != has->cpus)
        return fail(err, code, "cpus %g, not %g", has->cpus, wanted->cpus);
    if (given->memory_mib && wanted->memory_mib != has->memory_mib)
        return fail(err, code, "memory %u MiB, not %u MiB", has->memory_mib, wanted->memory_mib);
    if (given->disk_mib && wanted->disk_mib != has->disk_mib)
        return fail(err, code, "disk %u MiB, not %u MiB", has->disk_mib, wanted->disk_mib);
    if (*given->workdir && !*has->workdir)
        return fail(err, code, "its template's workdir, not \"%s\"", wanted->workdir);
    if (*given->workdir && !g_str_equal(wanted->workdir, has->workdir))
        return fail(err, code, "workdir \"%s\", not \"%s\"", has->workdir, wanted->workdir);
    return match_env(wanted, has, err);
}

bool settings_match(const PbSettings *given, const PbSettings *resolved,
                    const struct sandbox *sandbox, GError **err)
{
    g_autoptr(GError) difference = NULL;
    g_autoptr(PbSettings) has = given ? sandbox_settings(sandbox) : NULL;

    return !given || match(given, resolved, has, &difference) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "sandbox %s was created with %s; leave that setting out, use another name, or "
                "destroy the sandbox first",
                sandbox_label(sandbox), difference->message);
}

char *session_affinity(const char *key_id, const char *session, const PbSettings *resolved)
{
    g_autoptr(GChecksum) hash = g_checksum_new(G_CHECKSUM_SHA256);
    g_autoptr(GBytes) packed = pb_pack(resolved);

    /* With their NULs, so that one part cannot run into the next. */
    g_checksum_update(hash, (const guchar *)key_id, (gssize)strlen(key_id) + 1);
    g_checksum_update(hash, (const guchar *)session, (gssize)strlen(session) + 1);
    g_checksum_update(hash, g_bytes_get_data(packed, NULL), (gssize)g_bytes_get_size(packed));
    return g_strconcat("session:", g_checksum_get_string(hash), NULL);
}
