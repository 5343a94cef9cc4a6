#include "scheduler/core/sandboxes/placing.h"

#include "scheduler/core/name.h"
#include "scheduler/core/network/egress.h"
#include "scheduler/core/nodes/placement.h"
#include "scheduler/core/record.h"
#include "scheduler/core/sandboxes/change.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/volumes/volumes.h"

/* A node may first have to boot the template and save its memory. */
#define PLACE_TIMEOUT_MS 600000
#define ATTEMPTS_MAX 8

uint64_t placing_next_epoch(const core *c, const struct sandbox *sandbox)
{
    return MAX(c->term << EPOCH_TERM_SHIFT, sandbox->epoch + 1);
}

uint64_t placing_send(core *c, const struct sandbox *sandbox, const PbSavedStart *start,
                      const char *request_id)
{
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    PbPlacement placement = sandbox_placement(sandbox, settings);
    PbSavedStart saved = start ? *start : (PbSavedStart)PB_INIT(SavedStart);
    g_autoptr(PbSandboxNetwork) network = placement.network =
        egress_is_needed(c, sandbox) ? egress_of(c, sandbox) : NULL;
    g_autoptr(PbSavedKeys) keys = placement.template_keys = template_keys(c, sandbox);
    g_autoptr(PbSavedKeys) own_keys = saved.keys = start ? saved_keys(c, sandbox->tenant) : NULL;

    saved.owner = sandbox->owner;
    placement.saved = start ? &saved : NULL;
    note_placement(c, request_id, sandbox->id, sandbox->node->name);
    return ask_node(c, sandbox->node, METHOD_PLACE, &placement, request_id, PLACE_TIMEOUT_MS);
}

static void place(core *c, struct sandbox *sandbox, struct node *node, PbSettings *settings)
{
    struct change *change = sandbox->change;
    const char *digest = change->start ? change->start->state->template_digest
                                       : placement_claim(node, settings, change->digest);

    sandbox->state = PB_SANDBOX_STATE_STARTING;
    sandbox->let_go = false;
    sandbox_assign(c, sandbox, node, digest, placing_next_epoch(c, sandbox));
    PbPlacement placement = sandbox_placement(sandbox, settings);

    change->place_link = node->link->id;
    change->place_call = placing_send(c, sandbox, change->start, change->creator->request_id);
    g_hash_table_insert(c->places, &change->place_call, sandbox);
    change_write(c, sandbox, sandbox_record(sandbox, &placement));
}

void placing_begin(core *c, call *creator, const struct blueprint *plan, struct node *node)
{
    g_autofree char *id = new_id(c, SANDBOX_ID_PREFIX, SANDBOX_ID_BYTES);
    PbPlacement placement = PB_INIT(Placement);
    PbSandboxRecord record = PB_INIT(SandboxRecord);

    placement.id = id;
    placement.tenant = creator->tenant->name;
    placement.name = (char *)plan->name;
    placement.ephemeral = !*plan->name && !*plan->affinity && creator->method->id == METHOD_ACQUIRE;
    placement.idle_timeout_seconds = plan->timers.idle_timeout_seconds;
    placement.settings = plan->settings;
    record.placement = &placement;
    record.affinity = (char *)plan->affinity;
    MAP_LEND(&record, labels, plan->labels);
    record.owner = creator->key->name;
    record.created_us = new_created_us(c);
    record.max_lifetime_seconds = plan->timers.max_lifetime_seconds;
    record.token = plan->token;
    record.request_hash = plan->request_hash;
    record.companion = plan->companion;
    if (plan->replaces)
        lifecycle_end(c, plan->replaces, NULL);

    struct sandbox *sandbox = sandbox_add(c, &record);
    lease_change(c, sandbox, creator, plan->lease);
    volumes_hold(c, sandbox, plan->settings);
    change_of(c, sandbox)->creator = call_ref(creator);
    sandbox->change->wait_until_ms = plan->wait_until_ms;
    sandbox->change->digest = g_strdup(plan->digest);
    sandbox->change->start = origin_start(&plan->origin);
    sandbox->change->only_there = plan->origin.only_there;
    place(c, sandbox, node, plan->settings);
}

static bool place_elsewhere(core *c, struct sandbox *sandbox)
{
    struct change *change = sandbox->change;
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    struct node *emptiest;

    sandbox->let_go = true;
    change->refused = g_slist_prepend(change->refused, sandbox->node);
    if (c->stall || change->only_there || g_slist_length(change->refused) >= ATTEMPTS_MAX)
        return false;
    struct origin from = { change->start ? change->start->state : NULL,
                           change->start && change->start->disk_only };
    struct node *node = placement_choose(c, sandbox->tenant, settings, change->digest, &from,
                                         change->refused, &emptiest, NULL);
    if (node)
        place(c, sandbox, node, settings);
    return node != NULL;
}

void placing_answered(core *c, uint64_t call_id, const GError *error)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->places, &call_id);
    if (!sandbox)
        return;
    struct change *change = sandbox->change;
    const struct link *link = sandbox->node->link;

    change_stop_awaiting_place(c, change);
    /* A node that fails quickly would otherwise always look the emptiest. */
    if (error)
        placement_shun(c, sandbox->node);
    /* A node that has lost sight of the store lacks a template that the others have. */
    bool lacks_template = change->digest && error_code(error) == CODE_NOT_FOUND;
    if ((error_code(error) == CODE_RESOURCE_EXHAUSTED || lacks_template) &&
        place_elsewhere(c, sandbox))
        return;
    if (error) {
        change_to_ending(c, sandbox, g_error_copy(error));
    } else if (sandbox->let_go || !link || link->id != change->place_link) {
        change_to_ending(c, sandbox, ended_early("ended"));
    } else {
        if (sandbox->state == PB_SANDBOX_STATE_STARTING)
            sandbox->state = PB_SANDBOX_STATE_RUNNING;
        sandbox_account(c, sandbox);
        change_finish_if_done(c, sandbox);
    }
}
