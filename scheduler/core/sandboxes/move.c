#include "scheduler/core/sandboxes/move.h"

#include "common/base/marks.h"
#include "scheduler/core/nodes/drain.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/moving.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/storing.h"
#include "scheduler/core/sandboxes/view.h"

#define WAKE_TIMEOUT_MS 600000

static void move_clear(void *arg)
{
    struct move *self = arg;

    g_clear_pointer(&self->cause, call_unref);
    g_queue_clear_full(&self->waiters, call_unref);
    pb_free(self->target);
    g_slist_free(self->refused);
    g_clear_error(&self->failure);
}

static void move_unref(void *self)
{
    g_rc_box_release_full(self, move_clear);
}

static void detach(core *c, struct move *self)
{
    g_hash_table_remove(c->moves.by_call, &self->call_id);
    g_queue_unlink(&c->moves.all, &self->link);
    self->sandbox->move = NULL;
    self->sandbox = NULL;
    move_unref(self);
}

void move_finish(core *c, struct move *self)
{
    struct sandbox *sandbox = self->sandbox;
    bool again = self->goal == WAKE;

    if (self->cause && self->failure)
        call_fail(c, self->cause, self->failure);
    else if (self->cause && again)
        call_wait(&c->ready, self->cause);
    else if (self->cause)
        reply_with_sandbox(c, self->cause, sandbox, false);
    if (self->failure && !self->cause)
        note(c, "%s was not moved: %s", sandbox->id, self->failure->message);
    if (self->goal == LEAVE)
        drain_note(c, self->home, sandbox, self->failure);
    calls_resume(c, &self->waiters);
    detach(c, self);
}

static void on_committed(core *c, void *arg)
{
    struct move *self = arg;

    if (self->sandbox)
        self->next(c, self);
    move_unref(self);
}

void move_once_committed(core *c, struct move *self, void (*next)(core *c, struct move *self))
{
    self->next = next;
    write_record(c, NULL, NULL, (struct write){ on_committed, g_rc_box_acquire(self), move_unref });
}

void move_note_failure(struct move *self, const GError *error)
{
    self->failure = self->failure ?: g_error_copy(error);
}

void move_await_answer(core *c, struct move *self, enum method_id method, uint64_t call_id)
{
    self->asked = method;
    self->asked_on = self->sandbox->node->link->id;
    self->call_id = call_id;
    g_hash_table_insert(c->moves.by_call, &self->call_id, self);
}

const char *move_request_id(const struct move *self)
{
    return self->cause ? self->cause->request_id : "";
}

void move_set_rouse(core *c, struct sandbox *sandbox, bool rouse)
{
    PbRest rest = rest_of(sandbox);

    if (rest.rouse == rouse)
        return;
    rest.rouse = rouse;
    rest_store(c, sandbox, &rest);
}

static void go_on_from_parked(core *c, struct move *self)
{
    bool rests = self->goal == PAUSE || (self->goal == LEAVE && !self->was_running);

    if (!rests) {
        arrival_begin(c, self);
        return;
    }
    if (self->goal == LEAVE)
        rest_release(c, self->sandbox);
    else
        move_set_rouse(c, self->sandbox, false);
    move_once_committed(c, self, move_finish);
}

static void send_save(core *c, struct move *self)
{
    struct sandbox *sandbox = self->sandbox;
    PbSaveRequest request = PB_INIT(SaveRequest);

    if (sandbox_is_parked(sandbox)) {
        go_on_from_parked(c, self);
        return;
    }
    if (!sandbox->node->link) {
        fail_unreachable(sandbox, &self->failure);
        move_finish(c, self);
        return;
    }
    request.unless_running = self->goal != PAUSE && self->goal != ROLL_BACK && !self->was_running;
    request.moving = self->goal == LEAVE;
    request.or_disks = self->goal == ROLL_BACK;
    move_await_answer(c, self, METHOD_SAVE,
                      storing_ask(c, sandbox, request, move_request_id(self)));
}

static void on_saved(core *c, struct move *self, const struct event *answer, bool sure)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSavedState) state = storing_read(answer, &error);

    if (state) {
        rest_park(c, self->sandbox, state);
        go_on_from_parked(c, self);
        return;
    }
    /* Its node has woken it after all. */
    bool awake = error_code(error) == CODE_ABORTED && (self->goal == WAKE || self->goal == RESUME);
    if (!awake)
        fail(&self->failure, error_code(error), "sandbox %s was not saved%s: %s",
             sandbox_label(self->sandbox), sure ? ", and is as it was" : "", error->message);
    if (sure)
        move_set_rouse(c, self->sandbox, false);
    move_finish(c, self);
}

static void on_woken(core *c, struct move *self, const GError *error)
{
    if (error && g_str_has_prefix(error->message, ASLEEP)) {
        send_save(c, self);
        return;
    }
    if (error)
        move_note_failure(self, error);
    move_finish(c, self);
}

void move_answered(core *c, const struct event *answer)
{
    struct move *self = g_hash_table_lookup(c->moves.by_call, &answer->id);
    if (!self)
        return;
    const struct link *link = self->sandbox->node->link;
    enum code code = error_code(answer->error);
    /* That the node itself has given this answer. */
    bool sure = link && link->id == self->asked_on && code != CODE_DEADLINE_EXCEEDED &&
                code != CODE_CANCELED;

    g_hash_table_remove(c->moves.by_call, &self->call_id);
    self->call_id = 0;
    if (self->asked == METHOD_SAVE)
        on_saved(c, self, answer, sure);
    else if (self->asked == METHOD_PLACE)
        arrival_answered(c, self, answer->error, sure);
    else
        on_woken(c, self, answer->error);
}

/* Gives NULL, and no error, if the call is to wait. */
static struct move *begin(core *c, call *from, struct sandbox *sandbox, enum goal goal,
                          GError **err)
{
    bool starting = sandbox->state == PB_SANDBOX_STATE_STARTING;

    if (!check_store(c, err))
        return NULL;
    if (!sandbox_is_parked(sandbox) && !sandbox->node->link) {
        fail_unreachable(sandbox, err);
        return NULL;
    }
    if (starting || (sandbox_is_parked(sandbox) && fleet_is_gathering(c))) {
        if (from)
            call_wait(&c->later, from);
        return NULL;
    }
    struct move *self = sandbox->move = g_rc_box_new(struct move);
    *self = (struct move){
        .link.data = self,
        .sandbox = sandbox,
        .goal = goal,
        .cause = from ? call_ref(from) : NULL,
        .was_running = sandbox->state == PB_SANDBOX_STATE_RUNNING || rest_of(sandbox).rouse,
        .home = sandbox->node,
    };
    g_queue_push_tail_link(&c->moves.all, &self->link);
    return self;
}

bool move_pause(core *c, call *from, struct sandbox *sandbox, GError **err)
{
    struct move *self = begin(c, from, sandbox, PAUSE, err);

    lease_halting(c, sandbox);
    if (self)
        send_save(c, self);
    return !*err;
}

bool move_wake(core *c, call *from, struct sandbox *sandbox, GError **err)
{
    struct move *self = begin(c, from, sandbox, WAKE, err);

    if (self)
        send_save(c, self);
    return !*err;
}

bool move_resume(core *c, call *from, struct sandbox *sandbox, bool disk_only, GError **err)
{
    struct move *self = begin(c, from, sandbox, RESUME, err);
    PbWakeRequest request = PB_INIT(WakeRequest);

    if (!self)
        return !*err;
    self->disk_only = disk_only;
    self->was_running = false;
    if (sandbox_is_parked(sandbox) || (disk_only && sandbox->state == PB_SANDBOX_STATE_PAUSED)) {
        send_save(c, self);
        return true;
    }
    request.id = sandbox->id;
    request.epoch = sandbox->epoch;
    move_await_answer(
        c, self, METHOD_WAKE,
        ask_node(c, sandbox->node, METHOD_WAKE, &request, from->request_id, WAKE_TIMEOUT_MS));
    return true;
}

/* The next leader must know to wake it, so that is committed before its node may pause it. */
static void save_in_passing(core *c, struct move *self)
{
    move_set_rouse(c, self->sandbox, self->was_running);
    move_once_committed(c, self, send_save);
}

bool move_roll_back(core *c, call *from, struct sandbox *sandbox, const struct origin *to,
                    bool with_volumes, GError **err)
{
    g_autoptr(GError) error = NULL;

    /* Room may come from the sandbox itself, and a cordon does not bar it from its own node. */
    if (!arrival_choose(c, sandbox, to, NULL, &error) &&
        error_code(error) == CODE_FAILED_PRECONDITION)
        return fail_with(err, error);
    struct move *self = begin(c, from, sandbox, ROLL_BACK, err);

    if (self) {
        self->target = origin_start(to);
        self->target->keeps_volumes = !with_volumes;
        save_in_passing(c, self);
    }
    return !*err;
}

bool move_off(core *c, struct sandbox *sandbox, GError **err)
{
    PbSavedState memory = PB_INIT(SavedState);

    memory.machine = sandbox->node->record->facts->machine;
    if (sandbox->state == PB_SANDBOX_STATE_RUNNING &&
        !arrival_choose(c, sandbox, &(struct origin){ &memory }, NULL, err))
        return false;
    struct move *self = begin(c, NULL, sandbox, LEAVE, err);

    if (self)
        save_in_passing(c, self);
    return !*err;
}

bool move_await(const core *c, call *from, struct sandbox *sandbox, GError **err)
{
    return check_store(c, err) && call_wait(&sandbox->move->waiters, from);
}

const PbSavedState *move_target(const struct sandbox *sandbox)
{
    return sandbox->move && sandbox->move->target ? sandbox->move->target->state : NULL;
}

bool move_is_pause(const struct sandbox *sandbox)
{
    return sandbox->move && sandbox->move->goal == PAUSE;
}

bool move_awaits_place(const struct sandbox *sandbox)
{
    return sandbox->move && sandbox->move->call_id && sandbox->move->asked == METHOD_PLACE;
}

void move_abandon(core *c, struct sandbox *sandbox)
{
    struct move *self = sandbox->move;

    if (!self)
        return;
    g_clear_error(&self->failure);
    fail(&self->failure, CODE_ABORTED,
         "sandbox %s was destroyed, expired or lost its node meanwhile; see `paddock list`",
         sandbox_label(sandbox));
    move_finish(c, self);
}

void moves_stalled(core *c)
{
    for (const GList *each = c->moves.all.head; each; each = each->next) {
        struct move *self = each->data;

        if (self->cause)
            call_fail(c, self->cause, c->stall);
        calls_fail(c, &self->waiters, c->stall);
    }
}

void moves_clear(core *c)
{
    while (c->moves.all.head)
        detach(c, c->moves.all.head->data);
}
