#include "scheduler/core/snapshots/capture.h"

#include "scheduler/core/name.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/pause.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/secrets.h"

/* The first time, the template goes to the store too. */
#define SAVE_TIMEOUT_MS 3600000

struct capture {
    uint64_t call_id; /* first, as the key */
    struct capture_wish wish;
    PbSnapshotRecord *record;
};

static void capture_free(void *capture)
{
    struct capture *self = capture;

    pb_free(self->record);
    g_free(self);
}

GHashTable *captures_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, capture_free, NULL);
}

bool capture_find(core *c, call *from, const char *target, struct sandbox **found, GError **err)
{
    const struct sandbox *sandbox = sandbox_find(c, from, target);

    if (!sandbox || !sandbox_is_parked(sandbox))
        return pause_find_held(c, from, target, found, err);
    /* One that is in the store already need not be woken. */
    return lifecycle_find_settled(c, from, target, found, err) &&
           (!*found || rest_check_told(*found, err));
}

static PbSnapshotRecord *record_of(const struct sandbox *sandbox, int64_t created_us)
{
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);
    PbTimers timers = sandbox_timers(sandbox);
    PbSnapshotRecord record = PB_INIT(SnapshotRecord);

    record.created_us = created_us;
    record.sandbox_id = (char *)sandbox->id;
    record.sandbox_name = (char *)sandbox_name(sandbox);
    record.owner = sandbox->owner;
    record.settings = settings;
    MAP_LEND(&record, labels, sandbox->labels);
    record.timers = &timers;
    record.node = sandbox->node->name;
    return pb_copy(&record);
}

static void conclude(core *c, struct capture *self, const PbSavedState *state, const GError *error)
{
    PbSnapshotRecord record = *self->record;

    record.state = (PbSavedState *)state;
    record.disk_only = self->wish.disk_only || (state && !state->machine);
    self->wish.done(c, self->wish.arg, &record, error);
    capture_free(self);
}

void capture_begin(core *c, const call *from, const struct sandbox *sandbox,
                   struct capture_wish wish)
{
    struct capture *self = g_new(struct capture, 1);

    *self = (struct capture){ 0, wish, record_of(sandbox, new_created_us(c)) };
    if (sandbox_is_parked(sandbox)) {
        conclude(c, self, sandbox->rest->state, NULL);
        return;
    }
    g_autoptr(PbSavedKeys) keys = saved_keys(c, sandbox->tenant);
    PbSaveRequest request = PB_INIT(SaveRequest);

    request.id = (char *)sandbox->id;
    request.epoch = sandbox->epoch;
    request.keys = keys;
    request.store = wish.store;
    request.disk_only = wish.disk_only;
    self->call_id =
        ask_node(c, sandbox->node, METHOD_SAVE, &request, from->request_id, SAVE_TIMEOUT_MS);
    g_hash_table_add(c->captures, self);
}

void captures_follow_network(core *c, const struct sandbox *sandbox)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, c->captures);
    for (struct capture *self; g_hash_table_iter_next(&each, (void **)&self, NULL);) {
        if (g_str_equal(self->record->sandbox_id, sandbox->id)) {
            pb_free(self->record->settings);
            self->record->settings = sandbox_settings(sandbox);
        }
    }
}

void capture_answered(core *c, const struct event *event)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbSavedState) state = NULL;
    struct capture *self;

    if (!g_hash_table_steal_extended(c->captures, &event->id, (void **)&self, NULL))
        return;
    const struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, self->record->sandbox_id);

    if (!event->error)
        state = pb_unpack(PB_TYPE(SavedState), event->body, &error);
    else if (!sandbox || sandbox_is_ending(sandbox))
        fail(&error, CODE_ABORTED, "sandbox %s was destroyed meanwhile", self->record->sandbox_id);
    else
        fail_with(&error, event->error);
    conclude(c, self, state, error);
}
