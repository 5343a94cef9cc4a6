#include "api/cli/options/sandbox.h"

#include "api/cli/base/values.h"
#include "common/base/validate.h"

static struct {
    char *name;
    gboolean explain;
    char *wait;
    char **filter;
    char **removed;
    struct recipe_words recipe;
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
    OPTION_TEXT("template", &given.recipe.template, "TEMPLATE",
                "What it starts from: a template, snapshot or image (auto)"),
    OPTION_FLAG("disk-only", &given.recipe.disk_only,
                "Boot from the snapshot's files, with no processes"),
    OPTION_TEXT("cpus", &given.recipe.cpus, "N", "Its vCPUs, which may be a fraction (1)"),
    OPTION_TEXT("memory", &given.recipe.memory, "SIZE", "Its memory, such as 2G (512M)"),
    OPTION_TEXT("disk", &given.recipe.disk, "SIZE", "Its writable disk (4G)"),
    OPTION_LIST("volume", &given.recipe.volumes, "NAME:PATH",
                "Mount this volume; with :private, a copy of it"),
    OPTION_LIST("grant", &given.recipe.grants, "GRANT",
                "Let it use this secret, and reach its domains"),
    OPTION_FLAG("hardened", &given.recipe.hardened,
                "No privileges, a read-only root, and only common programs"),
    OPTION_LIST("program", &given.recipe.programs, "NAME", "Harden it, with only such programs"),
    OPTION_TEXT("policy", &given.recipe.policy, "FILE", "Bind it by this policy document"),
    OPTION_LIST("node-label", &given.recipe.node_labels, "KEY=VALUE",
                "Place it only on a node with this label"),
    { 0 },
};

const GOptionEntry environment_options[] = {
    OPTION_LIST("env", &given.recipe.env, "NAME[=VALUE]", "Set a variable for all its commands"),
    OPTION_TEXT("workdir", &given.recipe.workdir, "DIR", "Where its commands start (/workspace)"),
    { 0 },
};

const GOptionEntry network_options[] = {
    OPTION_TEXT("network", &given.recipe.network.mode, "none|allowlist|full",
                "What it may reach (none, or allowlist with --allow)"),
    OPTION_LIST("allow", &given.recipe.network.allow, "ENTRY",
                "HOST, *.HOST or CIDR, with any :PORT; or a bundle such as pypi"),
    OPTION_LIST("deny", &given.recipe.network.deny, "ENTRY", "Refuse this, even if it is allowed"),
    { 0 },
};

const GOptionEntry profile_options[] = {
    OPTION_TEXT("profile", &given.recipe.network.profile, "PROFILE",
                "Take its network from locked, web, full or a profile of your own"),
    { 0 },
};

const GOptionEntry timer_options[] = {
    OPTION_TEXT("idle-timeout", &given.recipe.idle_timeout, "TIME",
                "Pause it after this long with no command, or never (30m)"),
    OPTION_TEXT("max-lifetime", &given.recipe.max_lifetime, "TIME",
                "Delete it this long after its creation (never)"),
    { 0 },
};

const GOptionEntry label_options[] = {
    OPTION_LIST("label", &given.recipe.labels, "KEY=VALUE", "Give it this label"),
    { 0 },
};

const GOptionEntry unlabel_options[] = {
    OPTION_LIST("remove-label", &given.removed, "KEY", "Take this label off it"),
    { 0 },
};

const GOptionEntry filter_options[] = {
    OPTION_LIST("label", &given.filter, "KEY=VALUE",
                "Select the sandboxes that have all such labels"),
    { 0 },
};

const GOptionEntry wait_options[] = {
    OPTION_TEXT("wait", &given.wait, "TIME",
                "At a quota or a full cluster, wait this long for room"),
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

const struct recipe_words *recipe_words_given(void)
{
    return &given.recipe;
}

recipe *recipe_from_options(GError **err)
{
    return recipe_read(&given.recipe, "--", err);
}

bool read_removed_labels(char ***keys, size_t *count, GError **err)
{
    *keys = given.removed;
    *count = given.removed ? g_strv_length(given.removed) : 0;
    for (size_t i = 0; i < *count; i++)
        if (!label_check("--remove-label", given.removed[i], "", err))
            return false;
    return true;
}

pairs *read_filter(GError **err)
{
    return pairs_of_labels("--label", given.filter, err);
}

bool read_wait(double *seconds, GError **err)
{
    uint32_t whole = 0;

    if (!parse_duration("--wait", given.wait, &whole, err))
        return false;
    *seconds = whole;
    return true;
}
