#include "scheduler/core/sandboxes/moving.h"

#include "scheduler/core/audit/milestones.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/removal.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"

#define REFUSALS_MAX 3

struct node *arrival_choose(core *c, const struct sandbox *sandbox, const struct origin *from,
                            const GSList *refused, GError **err)
{
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    struct node *emptiest;

    return placement_choose(c, sandbox->tenant, settings, sandbox->digest, from, refused, &emptiest,
                            err);
}

static struct origin origin_of(const struct move *self)
{
    return (struct origin){ self->target ? self->target->state : self->sandbox->rest->state,
                            self->target ? self->target->disk_only : self->disk_only, self->home };
}

/* A cordon keeps a sandbox from its own node only while another will take it. */
static struct node *next_node(core *c, struct move *self)
{
    g_autoptr(PbSettings) settings = sandbox_settings(self->sandbox);
    struct origin from = origin_of(self);
    g_autoptr(GError) error = NULL;
    struct node *node = g_slist_length(self->refused) < REFUSALS_MAX
                            ? arrival_choose(c, self->sandbox, &from, self->refused, &error)
                            : NULL;

    if (node)
        return node;
    bool goes_home =
        !g_slist_find(self->refused, self->home) &&
        placement_fits(c, self->sandbox->tenant, settings, self->sandbox->digest, &from);
    if (error && (!goes_home || self->goal == LEAVE))
        move_note_failure(self, error);
    return goes_home ? self->home : NULL;
}

static void refused_by_node(core *c, struct move *self, const GError *error)
{
    move_note_failure(self, error);
    self->refused = g_slist_prepend(self->refused, self->sandbox->node);
    rest_turned_back(c, self->sandbox);
    arrival_begin(c, self);
}

static void send_place(core *c, struct move *self)
{
    struct sandbox *sandbox = self->sandbox;
    g_autoptr(GError) error = NULL;

    if (sandbox->node->link) {
        move_await_answer(c, self, METHOD_PLACE,
                          placing_send(c, sandbox, sandbox->rest->arriving, move_request_id(self)));
        return;
    }
    fail_unreachable(sandbox, &error);
    refused_by_node(c, self, error);
}

static void assign(core *c, struct move *self, struct node *node)
{
    struct sandbox *sandbox = self->sandbox;
    struct node *old = sandbox->rest->away ? NULL : sandbox->node;
    g_autofree char *digest = g_strdup(sandbox->digest);
    uint64_t old_epoch = sandbox->epoch;
    PbSavedStart own = PB_INIT(SavedStart);
    PbRest rest = rest_of(sandbox);

    own.state = rest.state;
    own.disk_only = self->disk_only || !rest.state->machine;
    own.continues = !rest.behind;
    own.keeps_volumes = rest.behind;
    rest.arriving = self->target ?: &own;
    rest.parked_us = 0;
    rest.away = false;
    rest_load(c, sandbox, &rest);
    sandbox->state = PB_SANDBOX_STATE_STARTING;
    sandbox->let_go = false;
    sandbox_assign(c, sandbox, node, digest, placing_next_epoch(c, sandbox));
    rest_store(c, sandbox, sandbox->rest);
    if (old && old != node)
        removal_after_leaving(c, sandbox, old, old_epoch);
    else
        forget_when_stored(c, FORGET_SANDBOX, sandbox->id);
    move_once_committed(c, self, send_place);
}

void arrival_begin(core *c, struct move *self)
{
    struct node *node = next_node(c, self);

    if (!node && self->target && self->was_running) {
        g_clear_pointer(&self->target, pb_free);
        g_clear_pointer(&self->refused, g_slist_free);
        node = next_node(c, self);
    }
    if (node) {
        assign(c, self, node);
        return;
    }
    /* With nobody waiting, it is tried again only where time may help. */
    if (error_code(self->failure) != CODE_RESOURCE_EXHAUSTED &&
        error_code(self->failure) != CODE_UNAVAILABLE)
        move_set_rouse(c, self->sandbox, false);
    move_once_committed(c, self, move_finish);
}

void arrival_answered(core *c, struct move *self, const GError *error, bool sure)
{
    struct sandbox *sandbox = self->sandbox;
    bool started = !sandbox->let_go && (!error || sandbox->state != PB_SANDBOX_STATE_STARTING);

    if (started) {
        /* What went wrong on the way no longer matters, unless it has kept it from its goal. */
        if (self->goal == LEAVE ? sandbox->node != self->home
                                : self->goal != ROLL_BACK || self->target)
            g_clear_error(&self->failure);
        if (sandbox->state == PB_SANDBOX_STATE_STARTING)
            sandbox_learn_state(c, sandbox, PB_SANDBOX_STATE_RUNNING);
        rest_arrived(c, sandbox);
        milestone(c, sandbox, self->target ? "rolled-back" : "resumed",
                  self->cause ? self->cause->key_id : NULL);
        c->totals.moved += sandbox->node != self->home;
        /* Only after a rollback does the last stored state depend on this commit. */
        if (!self->target) {
            move_finish(c, self);
            return;
        }
        rest_news_told(c, sandbox);
        move_once_committed(c, self, move_finish);
    } else if (error && (sure || sandbox->let_go)) {
        placement_shun(c, sandbox->node);
        refused_by_node(c, self, error);
    } else {
        /* It may be running there. Its node will say, or be lost. */
        g_clear_error(&self->failure);
        fail_unreachable(sandbox, &self->failure);
        if (sandbox->let_go)
            rest_turned_back(c, sandbox);
        move_finish(c, self);
    }
}
