#include "scheduler/core/sandboxes/lifecycle.h"

#include "scheduler/core/name.h"
#include "scheduler/core/nodes/strays.h"
#include "scheduler/core/record.h"
#include "scheduler/core/sandboxes/companions.h"
#include "scheduler/core/sandboxes/events.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"

#define EXPIRIES_A_TICK 2000
/* Expired sandboxes count against no quota, so without this a tenant could fill etcd with them. */
#define EXPIRED_BYTES_MAX ((size_t)16 << 20)

bool lifecycle_await(const core *c, call *from, struct sandbox *sandbox, GError **err)
{
    struct change *change = sandbox->change;

    if (sandbox->move)
        return move_await(c, from, sandbox, err);
    if (!change->ending && !change->retiring)
        return call_wait(&change->joiners, from);
    return check_store(c, err) && call_wait(&change->successors, from);
}

static GBytes *record_of(const struct sandbox *sandbox)
{
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    PbPlacement placement = sandbox_placement(sandbox, settings);

    return sandbox_record(sandbox, &placement);
}

void lifecycle_write(core *c, const struct sandbox *sandbox)
{
    write_record(c, sandbox_key(sandbox), record_of(sandbox), (struct write){ 0 });
}

void lifecycle_end(core *c, struct sandbox *sandbox, call *destroyer)
{
    move_abandon(c, sandbox);
    if (destroyer)
        call_wait(&change_of(c, sandbox)->destroyers, call_hold(destroyer));
    change_to_ending(c, sandbox, ended_early("was destroyed"));
}

/* True if it has a stored state to stay in. */
static bool let_go_to_store(core *c, struct sandbox *sandbox)
{
    if (sandbox_is_arriving(sandbox)) {
        /* Its move learns of this with the answer, or has yet to ask. */
        if (move_awaits_place(sandbox))
            sandbox->let_go = true;
        else if (!sandbox->move)
            rest_turned_back(c, sandbox);
        return true;
    }
    if (!sandbox_is_parked(sandbox))
        move_abandon(c, sandbox);
    return rest_recover(c, sandbox);
}

void lifecycle_let_go(core *c, struct sandbox *sandbox)
{
    if (!sandbox->change && let_go_to_store(c, sandbox))
        return;
    struct change *change = change_of(c, sandbox);

    sandbox->let_go = true;
    /* Otherwise the answer to Place is coming, and will say why. */
    if (!change->place_call)
        change_to_ending(c, sandbox, ended_early("ended"));
}

void lifecycle_retire(core *c, struct sandbox *sandbox, PbSandboxState state)
{
    if (sandbox_is_final(sandbox) || sandbox_is_ending(sandbox))
        return;
    if (sandbox->change) {
        change_to_ending(c, sandbox,
                         ended_early(state == PB_SANDBOX_STATE_LOST ? "was lost" : "expired"));
        return;
    }
    if (state == PB_SANDBOX_STATE_EXPIRED || !sandbox_is_parked(sandbox))
        move_abandon(c, sandbox);
    if (state == PB_SANDBOX_STATE_LOST && (strays_follow(c, sandbox) || rest_recover(c, sandbox)))
        return;
    rest_load(c, sandbox, NULL);
    lease_load(c, sandbox, NULL);
    change_of(c, sandbox)->retiring = true;
    sandbox->state = state;
    sandbox->final_us = c->wall_us;
    sandbox_account(c, sandbox);
    sandbox_schedule(c, sandbox);
    companions_end(c, sandbox->id);
    if (sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL)
        lifecycle_end(c, sandbox, NULL);
    else
        change_write(c, sandbox, record_of(sandbox));
}

static void expire(core *c, struct sandbox *sandbox)
{
    const struct tenant *tenant = sandbox->tenant;

    lifecycle_retire(c, sandbox, PB_SANDBOX_STATE_EXPIRED);
    while (tenant->expired_bytes > EXPIRED_BYTES_MAX)
        lifecycle_end(c, g_tree_node_key(g_tree_node_first(tenant->expired)), NULL);
}

void lifecycle_tick(core *c)
{
    for (int i = 0; i < EXPIRIES_A_TICK && g_tree_nnodes(c->due); i++) {
        struct sandbox *next = g_tree_node_key(g_tree_node_first(c->due));

        if (next->due_us > c->wall_us)
            return;
        if (sandbox_is_final(next))
            lifecycle_end(c, next, NULL);
        else if (next->due_us == sandbox_expires_us(next))
            expire(c, next);
        else if (next->due_us == lease_due_us(next))
            lease_lapse(c, next);
        else
            sandbox_schedule(c, next);
    }
}

void lifecycle_retime(core *c, const struct sandbox *sandbox)
{
    PbRetimeRequest request = PB_INIT(RetimeRequest);

    request.id = (char *)sandbox->id;
    request.idle_timeout_seconds = sandbox->idle_timeout_seconds;
    tell_node(c, sandbox->node, METHOD_RETIME, &request);
}

static void finish_updating(core *c, void *arg)
{
    g_autofree char *id = arg;
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, id);

    forget(c, FORGET_SANDBOX, id);
    if (sandbox) {
        lifecycle_retime(c, sandbox);
        events_add(c, sandbox, PB_EVENT_TYPE_UPDATED);
    }
}

bool lifecycle_find_settled(core *c, call *from, const char *target, struct sandbox **found,
                            GError **err)
{
    struct sandbox *sandbox = sandbox_require(c, from, target, err);

    if (!sandbox || !check_store(c, err))
        return false;
    /* A retry is meant for the sandbox that had the name when it was first sent. */
    if (!is_sandbox_id(target) && call_precedes(c, from, sandbox->created_us))
        return fail_absent(target, err);
    if (sandbox->change || sandbox->move)
        return lifecycle_await(c, from, sandbox, err);
    if (sandbox_awaits_node(c, sandbox))
        return call_wait(&c->later, from);
    if (sandbox_is_final(sandbox))
        return fail_final(sandbox, err);
    *found = sandbox;
    return true;
}

void lifecycle_update(core *c, struct sandbox *sandbox, map *labels, PbTimers timers)
{
    map_unref(sandbox->labels);
    sandbox->labels = map_ref(labels);
    sandbox->idle_timeout_seconds = timers.idle_timeout_seconds;
    sandbox->max_lifetime_seconds = timers.max_lifetime_seconds;
    sandbox_schedule(c, sandbox);
    write_record(c, sandbox_key(sandbox), record_of(sandbox),
                 (struct write){ finish_updating, g_strdup(sandbox->id), g_free });
}

void lifecycle_stalled(core *c)
{
    for (const GList *each = c->changes.head; each; each = each->next) {
        struct sandbox *sandbox = each->data;

        if (sandbox->change->retiring)
            change_fail_for_stall(c, sandbox->change);
        else if (sandbox->change->writes)
            change_to_ending(c, sandbox, g_error_copy(c->stall));
    }
}
