#include "api/cli/options/recipe.h"

#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/options/mounts.h"

static bool read_network(const struct policy_words *words, PbNetworkPolicy *policy, GError **err)
{
    *policy = (PbNetworkPolicy)PB_INIT(NetworkPolicy);
    WORDS_LEND(policy, allow, words->allow);
    WORDS_LEND(policy, deny, words->deny);
    return parse_word("network", words->mode, PB_TYPE(NetworkMode), &policy->mode, err) &&
           parse_text("profile", words->profile, &policy->profile, err);
}

static bool read_settings(recipe *self, const struct recipe_words *words, GError **err)
{
    PbSettings *settings = &self->settings;

    if (!(self->env = pairs_of_env("env", words->env, err)) ||
        !(self->node_labels = pairs_of_labels("node-label", words->node_labels, err)) ||
        !(self->volumes = mounts_parse("volume", words->volumes, settings, err)))
        return false;
    WORDS_LEND(settings, grants, words->grants);
    settings->hardened = words->hardened;
    settings->disk_only = words->disk_only;
    WORDS_LEND(settings, programs, words->programs);
    if (!read_network(&words->network, &self->network, err))
        return false;
    if (protobuf_c_message_get_packed_size(&self->network.base))
        settings->network = &self->network;
    if (words->policy && !(settings->policy = self->policy = policy_file_read(words->policy, err)))
        return fail_within(err, "policy: ");
    PAIRS_LEND(settings, env, self->env);
    PAIRS_LEND(settings, node_labels, self->node_labels);
    return parse_text("template", words->template, &settings->template_, err) &&
           parse_text("workdir", words->workdir, &settings->workdir, err) &&
           parse_positive("cpus", words->cpus, &settings->cpus, err) &&
           parse_size("memory", words->memory, &settings->memory_mib, err) &&
           parse_size("disk", words->disk, &settings->disk_mib, err);
}

static bool read_timers(PbTimers *timers, const struct recipe_words *words, GError **err)
{
    if (words->idle_timeout)
        timers->idle_case = PB_TIMERS_IDLE_TIMEOUT_SECONDS;
    if (words->max_lifetime)
        timers->lifetime_case = PB_TIMERS_MAX_LIFETIME_SECONDS;
    return parse_duration("idle-timeout", words->idle_timeout, &timers->idle_timeout_seconds,
                          err) &&
           parse_duration("max-lifetime", words->max_lifetime, &timers->max_lifetime_seconds, err);
}

recipe *recipe_read(const struct recipe_words *words, const char *prefix, GError **err)
{
    g_autoptr(recipe) self = g_new(recipe, 1);

    *self = (recipe){ PB_INIT(Settings), PB_INIT(Timers) };
    if (read_settings(self, words, err) && read_timers(&self->timers, words, err) &&
        (self->labels = pairs_of_labels("label", words->labels, err)))
        return g_steal_pointer(&self);
    fail_within(err, "%s", prefix);
    return NULL;
}

void recipe_free(recipe *self)
{
    g_clear_pointer(&self->env, g_ptr_array_unref);
    g_clear_pointer(&self->node_labels, g_ptr_array_unref);
    g_clear_pointer(&self->labels, g_ptr_array_unref);
    g_clear_pointer(&self->volumes, g_ptr_array_unref);
    g_free(self->policy);
    g_free(self);
}
