/* The sandbox that a task gets: the flags over the project, from a warm snapshot if one fits. */
#pragma once

#include "api/cli/agents/agents.h"
#include "api/cli/checkouts/checkout.h"
#include "api/cli/projects/project.h"

typedef struct blueprint {
    const project *project; /* NULL if there is none */
    struct checkout checkout;
    recipe *recipe;
    GPtrArray *lists; /* of words, which the recipe points into */
    /* With a project: the name that a snapshot has if it was prepared in the same way. */
    const char *snapshot;
    const char *warm_commit; /* what that has checked out; NULL unless it was found */
} blueprint;

/* The agent may be NULL too. It needs no cluster. */
blueprint *blueprint_new(const project *from, const struct agent *agent,
                         const struct checkout *checkout, GError **err);

void blueprint_free(blueprint *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(blueprint, blueprint_free)

void blueprint_add_grant(blueprint *self, const char *name);

/* The project's watched files, or the usual ones. */
const char *const *blueprint_watched(const blueprint *self);

bool blueprint_find_warm(blueprint *self, client *api, GError **err);

/* Sets the guest's id. */
bool blueprint_create(blueprint *self, const char *name, bool warming, struct guest *out,
                      GError **err);

/* Gives it the checkout, and unless it is warm runs the prepare script. */
bool blueprint_fill(const blueprint *self, const struct guest *in, GError **err);
