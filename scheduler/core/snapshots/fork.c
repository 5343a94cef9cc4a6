#include "scheduler/core/snapshots/fork.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/create.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/snapshots/capture.h"
#include "scheduler/core/snapshots/origin.h"
#include "scheduler/core/tenants/tenant.h"

#define COPIES_MAX 1000

struct fork {
    call *caller; /* its latest try */
    unsigned wanted, count;
    struct source source; /* owns its record */
    GPtrArray *creates;   /* of inner calls; NULL until it is captured */
    unsigned answered;    /* how many of the first of those are known to be */
    GError *shortfall;    /* why fewer than `wanted` are made */
    GPtrArray *undone;    /* ids; set once it has failed and its copies are ending */
};

static const PbForkSandboxRequest *request_of(const struct fork *self)
{
    return self->caller->request;
}

static void fork_free(void *fork)
{
    struct fork *self = fork;

    call_unref(self->caller);
    pb_free((void *)self->source.record);
    g_clear_pointer(&self->creates, g_ptr_array_unref);
    g_clear_pointer(&self->undone, g_ptr_array_unref);
    g_clear_error(&self->shortfall);
    g_free(self);
}

void forks_clear(core *c)
{
    g_queue_clear_full(&c->forks, fork_free);
}

/* The same on each try, so that a new leader finds the copies that an earlier one made. */
static char *call_id_of_copy(const call *from, unsigned number)
{
    return *from->call_id ? g_strdup_printf("%s/%u", from->call_id, number) : g_strdup("");
}

static void create_copies(core *c, struct fork *self)
{
    PbCreateSandboxRequest create = PB_INIT(CreateSandboxRequest);

    MAP_LEND(&create, labels, &MAP_OF(request_of(self), labels));
    create.timers = request_of(self)->timers;
    create.lease = request_of(self)->lease;
    self->creates = g_ptr_array_new_with_free_func(call_unref);
    for (unsigned i = 0; i < self->count; i++) {
        g_autofree char *call_id = call_id_of_copy(self->caller, i);
        call *inner = call_new_inner(self->caller, METHOD_CREATE_SANDBOX, &create, call_id);

        inner->source = &self->source;
        g_ptr_array_add(self->creates, inner);
        call_wait(&c->ready, inner);
    }
}

static void on_captured(core *c, void *arg, PbSnapshotRecord *record, const GError *error)
{
    struct fork *self = arg;

    if (error) {
        g_clear_error(&self->shortfall);
        self->shortfall = g_error_copy(error);
    }
    if (error || self->caller->abandoned)
        self->count = 0;
    else
        self->source.record = pb_copy(record);
    create_copies(c, self);
}

static GPtrArray *ids_of_copies(struct fork *self)
{
    GPtrArray *ids = g_ptr_array_new_with_free_func(g_free);

    for (unsigned i = 0; i < self->creates->len; i++) {
        const call *inner = self->creates->pdata[i];
        g_autoptr(PbSandbox) copy =
            inner->failure ? NULL : pb_unpack(PB_TYPE(Sandbox), inner->reply, NULL);

        if (copy)
            g_ptr_array_add(ids, g_strdup(copy->id));
        else if (!self->shortfall)
            self->shortfall = g_error_copy(inner->failure);
    }
    return ids;
}

static bool fail_for_too_few(unsigned possible, unsigned wanted, GError **err)
{
    if (!possible)
        return fail_within(err, "no copy was made: ");
    return fail_within(err,
                       "no copy was made, as only %u of %u could be (ask for fewer, or keep those "
                       "with --partial): ",
                       possible, wanted);
}

/* False if it has failed, or nobody is left to be told the ids. */
static bool answer_with_copies(core *c, struct fork *self, const GPtrArray *ids)
{
    PbForkSandboxResponse reply = PB_INIT(ForkSandboxResponse);

    if (self->caller->abandoned || !ids->len || (self->shortfall && !request_of(self)->partial))
        return false;
    LIST_LEND(&reply, ids, ids);
    reply.shortfall = self->shortfall ? self->shortfall->message : "";
    return call_reply(c, self->caller, &reply);
}

/* True once the copies are gone, so that the caller finds its quota as it was. */
static bool undo(core *c, struct fork *self)
{
    bool remains = false;

    for (unsigned i = 0; i < self->undone->len; i++) {
        struct sandbox *copy = g_hash_table_lookup(c->sandboxes, self->undone->pdata[i]);

        if (copy && !sandbox_is_ending(copy))
            lifecycle_end(c, copy, NULL);
        remains |= copy != NULL;
    }
    if (remains && !c->stall)
        return false;
    if (self->shortfall) {
        fail_for_too_few(self->undone->len, self->wanted, &self->shortfall);
        call_fail(c, self->caller, self->shortfall);
    }
    return true;
}

static bool conclude(core *c, struct fork *self)
{
    if (!self->creates)
        return false;
    while (self->answered < self->creates->len &&
           ((const call *)self->creates->pdata[self->answered])->answered)
        self->answered++;
    if (self->answered < self->creates->len)
        return false;
    if (!self->undone) {
        self->undone = ids_of_copies(self);
        if (answer_with_copies(c, self, self->undone))
            return true;
    }
    return undo(c, self);
}

void forks_conclude(core *c)
{
    for (unsigned left = c->forks.length; left; left--) {
        struct fork *next = g_queue_pop_head(&c->forks);

        if (conclude(c, next))
            fork_free(next);
        else
            g_queue_push_tail(&c->forks, next);
    }
}

static struct fork *fork_add(core *c, call *from, unsigned wanted)
{
    struct fork *self = g_new(struct fork, 1);

    *self = (struct fork){ call_ref(from), wanted, wanted, .source.whole = true };
    g_queue_push_tail(&c->forks, self);
    return self;
}

static struct fork *fork_of_earlier_try(const core *c, const call *from)
{
    for (const GList *each = c->forks.head; each; each = each->next) {
        struct fork *other = each->data;

        if (g_str_equal(other->caller->call_id, from->call_id) &&
            g_str_equal(other->caller->key_id, from->key_id))
            return other;
    }
    return NULL;
}

/* Copies hold one instant, so an unfinished set is ended, not completed. False if none is left. */
static bool pick_up(core *c, call *from, unsigned wanted)
{
    g_autoptr(GPtrArray) made = g_ptr_array_new();
    struct fork *earlier = fork_of_earlier_try(c, from);
    bool whole = true;

    if (earlier && (earlier->undone || !earlier->count))
        return call_wait(&c->later, from);
    if (earlier) {
        call_unref(earlier->caller);
        earlier->caller = call_ref(from);
        return true;
    }
    for (unsigned i = 0; i < wanted; i++) {
        g_autofree char *call_id = call_id_of_copy(from, i);
        struct sandbox *copy = created_by(from, call_id);

        if (copy && sandbox_awaits_node(c, copy))
            return call_wait(&c->later, from);
        if (copy)
            g_ptr_array_add(made, copy);
        whole &= copy && !sandbox_is_ending(copy);
    }
    if (whole) {
        create_copies(c, fork_add(c, from, wanted));
        return true;
    }
    for (unsigned i = 0; i < made->len; i++)
        lifecycle_end(c, made->pdata[i], NULL);
    return made->len && call_wait(&c->later, from);
}

static unsigned within_quota(const struct sandbox *source, unsigned wanted, GError **err)
{
    struct amount held = source->tenant->holdings;
    unsigned count = 0;

    for (; count < wanted && quota_check(source->tenant, held, source->size, err); count++)
        amount_add(&held, source->size, 1);
    return count;
}

/* How many copies the source's own node could take. */
static uint64_t room_beside(const core *c, const struct sandbox *source)
{
    g_autoptr(PbSettings) settings = sandbox_settings(source);
    struct node *node = source->node;
    struct amount has = node->capacity, used = node->used;

    if (node->record->cordoned || !placement_fits(c, source->tenant, settings, source->digest,
                                                  &(struct origin){ .holder = node }))
        return 0;
    return MIN(has.sandboxes - used.sandboxes,
               MIN((has.cpu_millis - used.cpu_millis) / source->size.cpu_millis,
                   (has.memory_mib - used.memory_mib) / source->size.memory_mib));
}

/* How many are worth trying to make. If that is fewer than were wanted, the error says why. */
static unsigned count_possible(const core *c, const struct sandbox *source, unsigned wanted,
                               GError **err)
{
    unsigned count = within_quota(source, wanted, err);
    bool alone = source->node->link && c->nodes_in[PB_NODE_STATE_READY] == 1;
    uint64_t room = alone ? room_beside(c, source) : count;

    if (room >= count)
        return count;
    g_clear_error(err);
    fail(err, CODE_RESOURCE_EXHAUSTED,
         "the cluster's only node %s; destroy or pause sandboxes that you do not need, or add a "
         "node",
         source->node->record->cordoned ? "is cordoned" : "is full");
    return room;
}

bool handle_fork_sandbox(core *c, call *from, const PbForkSandboxRequest *request, GError **err)
{
    unsigned wanted = request->count ?: 1;
    g_autoptr(GError) shortfall = NULL;
    struct sandbox *source = NULL;

    if (wanted > COPIES_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "count: %u is too many; one fork makes up to %d copies", wanted, COPIES_MAX);
    if (!labels_check("labels", MAP_OF(request, labels), err) ||
        !lease_check(NULL, request->lease, err) || !check_store(c, err))
        return false;
    if (from->retried && pick_up(c, from, wanted))
        return true;
    if (!capture_find(c, from, request->sandbox, &source, err))
        return false;
    if (!source)
        return true;
    unsigned count = count_possible(c, source, wanted, &shortfall);

    if (count < (request->partial ? 1 : wanted))
        return fail_with(err, shortfall) || fail_for_too_few(count, wanted, err);
    struct fork *self = fork_add(c, from, wanted);

    self->count = count;
    self->shortfall = g_steal_pointer(&shortfall);
    self->source.only_there = !sandbox_is_parked(source) && room_beside(c, source) >= count;
    capture_begin(c, from, source,
                  (struct capture_wish){ false, !self->source.only_there, on_captured, self });
    return true;
}
