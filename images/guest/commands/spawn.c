/* Spawn and Collect: commands that need no call, whose output waits until the node has stored it.
 */
#include "images/guest/base/handlers.h"
#include "images/guest/commands/command.h"

/* Past this much without a receipt, the command waits. */
#define BACKLOG_MAX ((size_t)256 << 10)
#define CHUNK_COST 128

/* Counted: held by the table, by its fiber and by a Collect. */
typedef struct spawned {
    PbOpening *opening;
    command *command;
    GQueue backlog; /* of PbLogChunk */
    size_t backlog_cost;
    GList *unsent;
    uint64_t offset;
    PbEnded ended; /* it has a reason once all the output is in the backlog */
    struct waitq changed;
} spawned;

static GHashTable *by_id;

static void clear_spawned(void *arg)
{
    spawned *self = arg;

    g_queue_clear_full(&self->backlog, pb_free);
    pb_free(self->opening);
}

static void spawned_unref(void *self)
{
    g_rc_box_release_full(self, clear_spawned);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(spawned, spawned_unref)

static bool keep_output(void *arg, uint32_t fd, ProtobufCBinaryData data)
{
    spawned *self = arg;
    PbLogChunk chunk = PB_INIT(LogChunk);

    chunk.fd = fd;
    chunk.offset = self->offset;
    chunk.data = data;
    g_queue_push_tail(&self->backlog, pb_copy(&chunk));
    if (!self->unsent)
        self->unsent = self->backlog.tail;
    self->offset += data.len;
    self->backlog_cost += data.len + CHUNK_COST;
    waitq_wake(&self->changed);
    while (self->backlog_cost > BACKLOG_MAX)
        waitq_wait(&self->changed, NULL);
    return true;
}

static void finish(void *arg)
{
    g_autoptr(spawned) self = arg;
    PbEnded ended = PB_INIT(Ended);

    command_finish(self->command, keep_output, self, &ended);
    g_clear_pointer(&self->command, command_unref);
    self->ended = ended;
    waitq_wake(&self->changed);
}

bool serve_spawn(const PbOpening *request, PbSpawned *response, GError **err)
{
    g_autoptr(spawned) self = g_rc_box_new0(spawned);

    self->opening = pb_copy(request);
    if (!fiber_check(err) || !(self->command = command_start(self->opening, err)))
        return false;
    response->pid = command_pid(self->command);
    if (!by_id)
        by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, spawned_unref);
    g_hash_table_replace(by_id, self->opening->process, g_rc_box_acquire(self));
    fiber_go(finish, g_steal_pointer(&self));
    return true;
}

static void take_receipt(spawned *self, const PbReceipt *receipt)
{
    for (PbLogChunk *first; (first = g_queue_peek_head(&self->backlog)) &&
                            first->offset + first->data.len <= receipt->offset;) {
        if (self->unsent == self->backlog.head)
            self->unsent = self->unsent->next;
        self->backlog_cost -= first->data.len + CHUNK_COST;
        pb_free(g_queue_pop_head(&self->backlog));
    }
    waitq_wake(&self->changed);
}

struct collection {
    spawned *from;
    stream *call;
};

static void send_events(void *arg)
{
    const struct collection *collection = arg;
    spawned *self = collection->from;
    PbCollected event = PB_INIT(Collected);

    while (self->unsent || !self->ended.reason) {
        if (!self->unsent) {
            if (!waitq_wait(&self->changed, NULL))
                return;
            continue;
        }
        event.event_case = PB_COLLECTED_CHUNK;
        event.chunk = self->unsent->data;
        self->unsent = self->unsent->next;
        if (!stream_send_pb(collection->call, &event, NULL) || !fiber_check(NULL))
            return;
    }
    event.event_case = PB_COLLECTED_ENDED;
    event.ended = &self->ended;
    stream_send_pb(collection->call, &event, NULL);
}

bool serve_collect(stream *call, GError **err)
{
    g_autoptr(PbReceipt) first = stream_expect(call, PB_TYPE(Receipt), err);

    if (!first)
        return false;
    spawned *found = by_id ? g_hash_table_lookup(by_id, first->process) : NULL;
    if (!found)
        return fail(err, CODE_NOT_FOUND, "the guest does not have the process");
    g_autoptr(spawned) self = g_rc_box_acquire(found);
    struct collection collection = { self, call };

    self->unsent = self->backlog.head;
    take_receipt(self, first);
    g_autoptr(fiber) sender = fiber_spawn(send_events, &collection);
    for (;;) {
        g_autoptr(PbReceipt) receipt = stream_expect(call, PB_TYPE(Receipt), err);

        if (!receipt)
            return false;
        take_receipt(self, receipt);
        if (receipt->final)
            break;
    }
    g_hash_table_remove(by_id, first->process);
    return true;
}
