/* Showing and changing one sandbox's network. */
#include "common/network/in_force.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/network/ceiling.h"
#include "scheduler/core/network/choice.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/network/egress.h"
#include "scheduler/core/network/operator.h"
#include "scheduler/core/network/profile.h"
#include "scheduler/core/policy/bounds.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/templates/catalog.h"

static PbNetwork *describe(core *c, const struct sandbox *sandbox)
{
    g_autoptr(PbSandboxNetwork) whole = egress_of(c, sandbox);
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    PbNetwork *network = egress_describe(whole->egress, cluster_network(c));

    network->policy = g_steal_pointer(&settings->network);
    return network;
}

bool handle_get_network(core *c, call *from, const PbGetNetworkRequest *request, GError **err)
{
    const struct sandbox *sandbox = sandbox_require(c, from, request->sandbox, err);
    g_autoptr(PbNetwork) reply = sandbox ? describe(c, sandbox) : NULL;

    return reply && call_reply(c, from, reply);
}

static bool change_policy(const core *c, const struct sandbox *sandbox, PbSettings *settings,
                          const PbNetworkPolicy *asked, GError **err)
{
    g_autoptr(PbNetworkPolicy) old = settings->network;

    settings->network = asked ? pb_copy(asked) : NULL;
    if (!choice_tidy(&settings->network, err) ||
        !profile_expand(c, sandbox->tenant->name, &settings->network, err))
        return false;
    if (!settings->network)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the policy is empty; give a network mode, a profile or entries");
    if (settings->network->mode)
        return bounds_check_network(c, sandbox->tenant, settings, template_info_of(c, sandbox),
                                    err) &&
               ceiling_check(c, sandbox->tenant, settings->network, template_info_of(c, sandbox),
                             err);
    /* To deny more is always within the ceiling, even one that was lowered since. */
    return choice_lay_over(&settings->network, old, err) &&
           choice_check_effect(asked, settings, err);
}

bool handle_set_network(core *c, call *from, const PbSetNetworkRequest *request, GError **err)
{
    struct sandbox *sandbox = NULL;

    if (!lifecycle_find_settled(c, from, request->sandbox, &sandbox, err))
        return false;
    if (!sandbox)
        return true;

    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    g_autoptr(map) labels = map_ref(sandbox->labels);
    if (!change_policy(c, sandbox, settings, request->policy, err))
        return false;
    g_bytes_unref(sandbox->settings);
    sandbox->settings = pb_pack(settings);
    sandbox->networked = settings->network || settings->n_grants || *settings->policy;
    snapshots_follow_network(c, sandbox);
    lifecycle_update(c, sandbox, labels, sandbox_timers(sandbox));
    egress_resend_one(c, sandbox, from);

    g_autoptr(PbNetwork) reply = describe(c, sandbox);
    return reply_when_stored(c, from, reply);
}
