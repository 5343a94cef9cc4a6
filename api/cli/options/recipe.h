/* What a sandbox is made with: its own settings, timers and labels, or a tenant's defaults. */
#pragma once

#include "api/cli/base/pairs.h"

struct policy_words {
    char *mode, *profile;
    char **allow, **deny;
};

/* As they were typed; NULL where nothing was. */
struct recipe_words {
    char *template, *cpus, *memory, *disk, *workdir, *idle_timeout, *max_lifetime;
    char *policy; /* a file's path */
    gboolean hardened, disk_only;
    char **programs, **env, **node_labels, **labels, **grants, **volumes;
    struct policy_words network;
};

/* The messages point into the words and the pairs. */
typedef struct recipe {
    PbSettings settings;
    PbTimers timers;
    PbNetworkPolicy network;
    pairs *env, *node_labels, *labels;
    GPtrArray *volumes;
    char *policy;
} recipe;

/* `prefix` starts each option's name in an error: "--" or "--default-". */
recipe *recipe_read(const struct recipe_words *words, const char *prefix, GError **err);

void recipe_free(recipe *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recipe, recipe_free)

/* To a RunRequest or a CreateSandboxRequest. */
#define RECIPE_LEND(request, from)                                                                 \
    ((request)->settings = &(from)->settings, (request)->timers = &(from)->timers,                 \
     PAIRS_LEND(request, labels, (from)->labels))
