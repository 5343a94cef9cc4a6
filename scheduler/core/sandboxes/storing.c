#include "scheduler/core/sandboxes/storing.h"

#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/secrets.h"

/* The first state of a template takes the template to the store too. */
#define SAVE_TIMEOUT_MS 3600000
#define RETRY_MS 10000
#define STORES_A_NODE 2
#define LOOKS_A_TICK 500

/* Its sandbox may end meanwhile. */
struct chore {
    uint64_t call_id;
    char id[SANDBOX_ID_SIZE];
    uint64_t epoch;
    struct node *node;
    int64_t due_ms;
};

static bool is_unstored(const struct sandbox *sandbox)
{
    return sandbox->state == PB_SANDBOX_STATE_PAUSED && !sandbox_is_parked(sandbox);
}

static bool needs_chore(const struct sandbox *sandbox)
{
    return is_unstored(sandbox) || (sandbox_is_parked(sandbox) && sandbox->rest->rouse);
}

void storing_consider(core *c, struct sandbox *sandbox)
{
    if (sandbox->has_chore || !needs_chore(sandbox))
        return;
    struct chore *self = g_new0(struct chore, 1);

    g_strlcpy(self->id, sandbox->id, sizeof self->id);
    sandbox->has_chore = true;
    g_queue_push_tail(&c->moves.chores, self);
}

uint64_t storing_ask(core *c, const struct sandbox *sandbox, PbSaveRequest how,
                     const char *request_id)
{
    g_autoptr(PbSavedKeys) keys = how.keys = saved_keys(c, sandbox->tenant);

    how.id = (char *)sandbox->id;
    how.epoch = sandbox->epoch;
    how.store = how.seal = true;
    return ask_node(c, sandbox->node, METHOD_SAVE, &how, request_id, SAVE_TIMEOUT_MS);
}

PbSavedState *storing_read(const struct event *answer, GError **err)
{
    if (!answer->error)
        return pb_unpack(PB_TYPE(SavedState), answer->body, err);
    fail_with(err, answer->error);
    return NULL;
}

static void retry_later(core *c, struct chore *self)
{
    self->due_ms = c->now_ms + RETRY_MS;
    g_queue_push_tail(&c->moves.chores, self);
}

void storing_answered(core *c, const struct event *answer)
{
    struct chore *self;

    if (!g_hash_table_steal_extended(c->moves.stores, &answer->id, (void **)&self, NULL))
        return;
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, self->id);
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSavedState) state = storing_read(answer, &error);

    self->node->stores--;
    if (state && sandbox && sandbox->epoch == self->epoch && !sandbox->change &&
        !sandbox_is_final(sandbox))
        rest_park(c, sandbox, state);
    if (state || error_code(error) == CODE_ABORTED) {
        g_queue_push_tail(&c->moves.chores, self);
        return;
    }
    note(c, "the paused sandbox %s is not yet stored, and so can resume only on node %s: %s",
         self->id, self->node->name, error->message);
    retry_later(c, self);
}

static void attend(core *c, struct chore *self, struct sandbox *sandbox)
{
    PbSaveRequest how = PB_INIT(SaveRequest);

    if (sandbox_is_parked(sandbox)) {
        g_autoptr(GError) ignored = NULL;

        move_wake(c, NULL, sandbox, &ignored);
        retry_later(c, self);
    } else if (sandbox->node->link && sandbox->node->stores < STORES_A_NODE) {
        how.unless_running = true;
        self->epoch = sandbox->epoch;
        self->node = sandbox->node;
        self->node->stores++;
        self->call_id = storing_ask(c, sandbox, how, "");
        g_hash_table_add(c->moves.stores, self);
    } else {
        g_queue_push_tail(&c->moves.chores, self);
    }
}

void storing_tick(core *c)
{
    for (unsigned left = MIN(c->moves.chores.length, LOOKS_A_TICK); left; left--) {
        struct chore *next = g_queue_pop_head(&c->moves.chores);
        struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, next->id);

        if (sandbox && (next->due_ms > c->now_ms || sandbox->change || sandbox->move)) {
            g_queue_push_tail(&c->moves.chores, next);
        } else if (sandbox && needs_chore(sandbox)) {
            attend(c, next, sandbox);
        } else {
            if (sandbox)
                sandbox->has_chore = false;
            g_free(next);
        }
    }
}
