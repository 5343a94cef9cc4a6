/* The template of a new sandbox: what `auto` comes to, and making it at its first use. */
#pragma once

#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/templates/making.h"

/* For an Acquire: the template without which a session cannot run its command, or NULL. */
const char *template_vital(const call *from);

/*
 * For an Acquire or a CreateSandbox: settles the plan's template. If that is still to be made, the
 * plan is left without one, and the call is kept to be served again.
 */
bool template_choose(core *c, call *from, struct blueprint *plan, GError **err);

/* What a name stands for, to the caller: exactly one is set. */
struct resolution {
    const PbDocument *document;
    const PbTemplateInfo *on_nodes;
    struct making *making;
    bool unbuilt;
};

bool template_resolve(const core *c, const call *from, const char *name, struct resolution *found,
                      GError **err);

/* For one that is unbuilt. */
struct making *template_begin(core *c, const call *from, const char *name, GError **err);
