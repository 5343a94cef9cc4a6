#include "scheduler/core/sandboxes/change.h"

#include "scheduler/core/audit/milestones.h"
#include "scheduler/core/record.h"
#include "scheduler/core/sandboxes/companions.h"
#include "scheduler/core/sandboxes/events.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/removal.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/view.h"

struct change *change_of(core *c, struct sandbox *sandbox)
{
    if (!sandbox->change) {
        sandbox->change = g_new0(struct change, 1);
        sandbox->change->link.data = sandbox;
        g_queue_push_tail_link(&c->changes, &sandbox->change->link);
    }
    return sandbox->change;
}

void change_free(core *c, struct sandbox *sandbox)
{
    struct change *change = g_steal_pointer(&sandbox->change);

    g_queue_unlink(&c->changes, &change->link);
    g_slist_free(change->refused);
    g_free(change->digest);
    pb_free(change->start);
    g_clear_pointer(&change->creator, call_unref);
    g_clear_error(&change->failure);
    g_queue_clear_full(&change->joiners, call_unref);
    g_queue_clear_full(&change->destroyers, call_unref);
    g_queue_clear_full(&change->successors, call_unref);
    g_free(change);
}

static void fail_creation(core *c, struct change *change, const GError *error)
{
    if (change->creator)
        call_fail(c, change->creator, error);
    calls_fail(c, &change->joiners, error);
}

void change_fail_for_stall(core *c, struct change *change)
{
    fail_creation(c, change, change->failure ? change->failure : c->stall);
    calls_fail(c, &change->destroyers, c->stall);
    calls_fail(c, &change->successors, c->stall);
}

static void reply_once_reachable(core *c, call *to, const struct sandbox *companion)
{
    g_autoptr(PbSandbox) reply = sandbox_copy(companion);

    companion_announce(c, companion, to);
    reply_when_stored(c, to, reply);
}

static void finish_creating(core *c, struct sandbox *sandbox)
{
    struct change *change = sandbox->change;
    /* Nobody else can know of it, and it would hold its quota until its node gave up on it. */
    bool orphan = change->creator->abandoned && !change->joiners.length &&
                  sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL;

    milestone(c, sandbox, "created", change->creator->key_id);
    lease_restart(c, sandbox);
    if (sandbox->companion)
        reply_once_reachable(c, change->creator, sandbox);
    else
        reply_with_sandbox(c, change->creator, sandbox, true);
    calls_resume(c, &change->joiners);
    change_free(c, sandbox);
    if (sandbox->lease)
        sandbox_schedule(c, sandbox);
    events_add(c, sandbox, PB_EVENT_TYPE_CREATED);
    c->totals.created++;
    if (orphan)
        lifecycle_end(c, sandbox, NULL);
}

/* A create that every node refused goes back to its handler, which may let it wait. */
static void undo_creation(core *c, struct change *change)
{
    if (error_code(change->failure) != CODE_RESOURCE_EXHAUSTED ||
        c->now_ms >= change->wait_until_ms) {
        fail_creation(c, change, change->failure);
        return;
    }
    change->creator->refused = true;
    call_wait(&c->ready, change->creator);
    calls_resume(c, &change->joiners);
}

/* Its record no longer wants it on its node. */
static void release(core *c, struct sandbox *sandbox)
{
    struct change *change = sandbox->change;

    if (change->retiring) {
        events_add(c, sandbox, PB_EVENT_TYPE_STATE_CHANGED);
        milestone_of_state(c, sandbox);
        c->totals.lost += sandbox->state == PB_SANDBOX_STATE_LOST;
        c->totals.expired += sandbox->state == PB_SANDBOX_STATE_EXPIRED;
    }
    if (change->creator)
        undo_creation(c, change);
    else if (sandbox->kind != PB_SANDBOX_KIND_EPHEMERAL || !sandbox->let_go)
        forget(c, FORGET_SANDBOX, sandbox->id);
    if (!sandbox->let_go || change->destroyers.length)
        removal_start(c, sandbox, &change->destroyers);
    calls_resume(c, &change->successors);
    companion_announce(c, sandbox, NULL);
}

static void finish_retiring(core *c, struct sandbox *sandbox)
{
    release(c, sandbox);
    change_free(c, sandbox);
    sandbox->let_go = true;
    sandbox_account(c, sandbox);
}

static void finish_ending(core *c, struct sandbox *sandbox)
{
    const call *destroyer = g_queue_peek_head(&sandbox->change->destroyers);

    if (!sandbox->change->creator)
        milestone(c, sandbox, "destroyed", destroyer ? destroyer->key_id : NULL);
    release(c, sandbox);
    if (!sandbox->change->creator) {
        events_add(c, sandbox, PB_EVENT_TYPE_DESTROYED);
        c->totals.destroyed++;
    }
    change_free(c, sandbox);
    sandbox_delete(c, sandbox);
}

void change_finish_if_done(core *c, struct sandbox *sandbox)
{
    const struct change *change = sandbox->change;

    if (change->writes || change->place_call)
        return;
    if (change->ending)
        finish_ending(c, sandbox);
    else if (change->retiring)
        finish_retiring(c, sandbox);
    else
        finish_creating(c, sandbox);
}

static void on_committed(core *c, void *arg)
{
    struct sandbox *sandbox = arg;

    sandbox->change->writes--;
    change_finish_if_done(c, sandbox);
}

void change_write(core *c, struct sandbox *sandbox, GBytes *record)
{
    sandbox->change->writes++;
    write_record(c, sandbox_key(sandbox), record, (struct write){ on_committed, sandbox });
}

void change_stop_awaiting_place(core *c, struct change *change)
{
    g_hash_table_remove(c->places, &change->place_call);
    change->place_call = 0;
}

void change_to_ending(core *c, struct sandbox *sandbox, GError *failure)
{
    struct change *change = change_of(c, sandbox);

    if (change->ending) {
        g_error_free(failure);
    } else {
        change->ending = true;
        change->failure = failure;
        /* The Remove will follow the Place down the same link. */
        change_stop_awaiting_place(c, change);
        change_write(c, sandbox, NULL);
        sandbox_schedule(c, sandbox);
        companions_end(c, sandbox->id);
    }
    sandbox_account(c, sandbox);
    if (c->stall)
        change_fail_for_stall(c, change);
}

GError *ended_early(const char *how)
{
    return g_error_new(PADDOCK_ERROR, CODE_ABORTED,
                       "the sandbox %s while it was being created; try again", how);
}
