#include "scheduler/core/sandboxes/settings.h"

#include <limits.h>
#include <math.h>

#include "common/base/defaults.h"
#include "common/base/validate.h"
#include "common/policy/charter.h"
#include "common/templates/names.h"
#include "scheduler/core/grants/names.h"
#include "scheduler/core/network/choice.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/volumes/mounts.h"

#define DEFAULT_IDLE_TIMEOUT_SECONDS 1800
#define PROGRAMS_MAX 256
#define ENV_COUNT_MAX 1000
#define ENV_BYTES_MAX ((size_t)64 << 10)

const PbSettings no_settings = PB_INIT(Settings);
const PbTimers no_timers = PB_INIT(Timers);

static bool check_env(const PbSettings *settings, GError **err)
{
    size_t bytes = 0;

    if (settings->n_env > ENV_COUNT_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "env: %zu variables is over a sandbox's limit of %d; keep the rest in a file",
                    settings->n_env, ENV_COUNT_MAX);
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

static bool check_programs(const PbSettings *settings, GError **err)
{
    if (settings->n_programs > PROGRAMS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "programs: %zu is too many; list up to %d",
                    settings->n_programs, PROGRAMS_MAX);
    for (size_t i = 0; i < settings->n_programs; i++) {
        const char *name = settings->programs[i];

        if (!*name || strlen(name) > NAME_MAX || (*name != '/' && strchr(name, '/')))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "programs: \"%.80s\" is not one; give a name on the PATH or an absolute "
                        "path, of up to %d bytes",
                        name, NAME_MAX);
    }
    return true;
}

static bool check(const PbSettings *settings, GError **err)
{
    g_autoptr(charter) policy = NULL;

    return charter_find(settings->policy, &policy, err) &&
           size_check(settings->cpus, settings->memory_mib, settings->disk_mib, err) &&
           check_env(settings, err) && check_programs(settings, err) &&
           workdir_check(settings->workdir, err) &&
           labels_check("node_labels", MAP_OF(settings, node_labels), err);
}

PbSettings *settings_overlay(const PbSettings *under, const PbSettings *over, GError **err)
{
    if (!over)
        over = &no_settings;
    if (over->base.n_unknown_fields > 0) {
        fail(err, CODE_UNIMPLEMENTED,
             "settings: this cluster is too old for one of them; leave it out, or upgrade the "
             "cluster");
        return NULL;
    }
    PbSettings both = no_settings;
    g_autoptr(map) env = map_overlay(MAP_OF(under, env), MAP_OF(over, env));
    g_autoptr(map) labels = map_overlay(MAP_OF(under, node_labels), MAP_OF(over, node_labels));

    g_autofree char *template =
        *over->template_ ? template_name(over->template_, err) : g_strdup(under->template_);
    g_autoptr(GPtrArray) grants = template ? grant_names(over, err) : NULL;

    if (!grants)
        return NULL;
    LIST_LEND(&both, grants, grants);
    /* It is no template, so it sets none. */
    both.template_ = g_str_equal(template, AUTO_TEMPLATE) ? "" : template;
    both.cpus = over->cpus != 0 ? over->cpus : under->cpus;
    both.memory_mib = over->memory_mib ? over->memory_mib : under->memory_mib;
    both.disk_mib = over->disk_mib ? over->disk_mib : under->disk_mib;
    both.workdir = *over->workdir ? over->workdir : under->workdir;
    both.hardened = under->hardened || over->hardened || over->n_programs > 0;
    both.programs = (over->n_programs ? over : under)->programs;
    both.n_programs = (over->n_programs ? over : under)->n_programs;
    both.policy = *over->policy ? over->policy : under->policy;
    both.usual_memory_mib = over->usual_memory_mib;
    both.snapshot = over->snapshot;
    both.disk_only = over->disk_only;
    both.network = (choice_is_empty(over->network) ? under : over)->network;
    both.volumes = over->volumes;
    both.n_volumes = over->n_volumes;
    MAP_LEND(&both, env, env);
    MAP_LEND(&both, node_labels, labels);
    if (!check(&both, err))
        return NULL;
    both.cpus = round(both.cpus * 1000) / 1000;

    g_autoptr(PbSettings) result = pb_copy(&both);
    return choice_tidy(&result->network, err) && mounts_tidy(result, err) ? g_steal_pointer(&result)
                                                                          : NULL;
}

PbSettings *settings_resolve(const struct tenant *tenant, const PbSettings *asked, GError **err)
{
    PbSettings defaults = *tenant->record->default_settings;

    defaults.template_ = *defaults.template_ ? defaults.template_ : DEFAULT_TEMPLATE;
    defaults.cpus = defaults.cpus != 0 ? defaults.cpus : DEFAULT_CPUS;
    defaults.memory_mib = defaults.memory_mib ? defaults.memory_mib : DEFAULT_MEMORY_MIB;
    defaults.disk_mib = defaults.disk_mib ? defaults.disk_mib : DEFAULT_DISK_MIB;
    return settings_overlay(&defaults, asked, err);
}

PbSettings settings_without_defaults(const PbSettings *asked)
{
    PbSettings plain = *asked;

    if (g_str_equal(plain.template_, DEFAULT_TEMPLATE))
        plain.template_ = "";
    if (plain.cpus == DEFAULT_CPUS)
        plain.cpus = 0;
    if (plain.memory_mib == DEFAULT_MEMORY_MIB)
        plain.memory_mib = 0;
    if (plain.disk_mib == DEFAULT_DISK_MIB)
        plain.disk_mib = 0;
    if (plain.network && plain.network->mode == PB_NETWORK_MODE_NONE && !plain.n_grants)
        plain.network = NULL;
    return plain;
}

struct size settings_size(const PbSettings *resolved)
{
    double cpu_millis = round(resolved->cpus * 1000);

    return (struct size){ (uint32_t)MIN(cpu_millis, UINT32_MAX), resolved->memory_mib,
                          resolved->disk_mib };
}

bool entries_match(const char *what, map asked, map has, GError **err)
{
    const struct entry *lacking = map_lacks(has, asked);
    const char *value = lacking ? map_get(has, lacking->key) : NULL;

    if (value)
        return fail(err, CODE_FAILED_PRECONDITION, "%s %.64s \"%.64s\", not \"%.64s\"", what,
                    lacking->key, value, lacking->value);
    return !lacking || fail(err, CODE_FAILED_PRECONDITION, "%s %.64s unset, not \"%.64s\"", what,
                            lacking->key, lacking->value);
}

static bool lists_all(const PbSettings *settings, const PbSettings *of)
{
    for (size_t i = 0; i < of->n_programs; i++)
        if (!words_contain(settings->programs, settings->n_programs, of->programs[i]))
            return false;
    return true;
}

bool settings_match(const PbSettings *asked, const PbSettings *has, GError **err)
{
    enum code code = CODE_FAILED_PRECONDITION;

    if (*asked->snapshot && !g_str_equal(asked->snapshot, has->snapshot))
        return fail(err, code, "another start than snapshot \"%.64s\"", asked->snapshot);
    if (asked->disk_only && !has->disk_only)
        return fail(err, code, "no --disk-only");
    if (*asked->template_ && !g_str_equal(asked->template_, has->template_) &&
        !g_str_equal(asked->template_, has->snapshot))
        return fail(err, code, "template \"%s\", not \"%s\"", has->template_, asked->template_);
    if (asked->cpus != 0 && asked->cpus != has->cpus)
        return fail(err, code, "cpus %g, not %g", has->cpus, asked->cpus);
    if (asked->memory_mib && asked->memory_mib != has->memory_mib)
        return fail(err, code, "memory %u MiB, not %u MiB", has->memory_mib, asked->memory_mib);
    if (asked->disk_mib && asked->disk_mib != has->disk_mib)
        return fail(err, code, "disk %u MiB, not %u MiB", has->disk_mib, asked->disk_mib);
    if (*asked->policy && !g_str_equal(asked->policy, has->policy))
        return fail(err, code, "%s", *has->policy ? "another policy" : "no policy");
    if (asked->hardened && !has->hardened)
        return fail(err, code, "no hardening");
    if (asked->n_programs && !(lists_all(asked, has) && lists_all(has, asked)))
        return fail(err, code, "another list of programs");
    if (*asked->workdir && !*has->workdir)
        return fail(err, code, "its template's workdir, not \"%s\"", asked->workdir);
    if (*asked->workdir && !g_str_equal(asked->workdir, has->workdir))
        return fail(err, code, "workdir \"%s\", not \"%s\"", has->workdir, asked->workdir);
    return grant_names_match(asked, has, err) && mounts_match(asked, has, err) &&
           choice_match(asked->network, has, err) &&
           entries_match("env", MAP_OF(asked, env), MAP_OF(has, env), err) &&
           entries_match("node label", MAP_OF(asked, node_labels), MAP_OF(has, node_labels), err);
}

PbTimers timers_of(uint32_t idle_timeout_seconds, uint32_t max_lifetime_seconds)
{
    PbTimers timers = no_timers;

    timers.idle_case = PB_TIMERS_IDLE_TIMEOUT_SECONDS;
    timers.idle_timeout_seconds = idle_timeout_seconds;
    timers.lifetime_case = PB_TIMERS_MAX_LIFETIME_SECONDS;
    timers.max_lifetime_seconds = max_lifetime_seconds;
    return timers;
}

PbTimers timers_overlay(PbTimers under, const PbTimers *over)
{
    if (over && over->idle_case) {
        under.idle_case = over->idle_case;
        under.idle_timeout_seconds = over->idle_timeout_seconds;
    }
    if (over && over->lifetime_case) {
        under.lifetime_case = over->lifetime_case;
        under.max_lifetime_seconds = over->max_lifetime_seconds;
    }
    return under;
}

PbTimers timers_resolve(const struct tenant *tenant, const PbTimers *asked)
{
    PbTimers built_in = timers_of(DEFAULT_IDLE_TIMEOUT_SECONDS, 0);

    return timers_overlay(timers_overlay(built_in, tenant->record->default_timers), asked);
}

bool timers_match(const PbTimers *asked, PbTimers has, GError **err)
{
    PbTimers wanted = timers_overlay(has, asked);

    if (wanted.idle_timeout_seconds != has.idle_timeout_seconds)
        return fail(err, CODE_FAILED_PRECONDITION, "idle timeout %u s, not %u s",
                    has.idle_timeout_seconds, wanted.idle_timeout_seconds);
    if (wanted.max_lifetime_seconds != has.max_lifetime_seconds)
        return fail(err, CODE_FAILED_PRECONDITION, "maximum lifetime %u s, not %u s",
                    has.max_lifetime_seconds, wanted.max_lifetime_seconds);
    return true;
}
