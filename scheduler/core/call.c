#include "scheduler/core/call.h"

#include "scheduler/core/action.h"

#define ANSWER_TRAVEL_MS 250

call *call_new(const struct event *event)
{
    static const PbCaller nobody = PB_INIT(Caller);
    const PbCaller *caller = event->caller ? event->caller : &nobody;
    call *self = g_rc_box_new(call);

    *self = (call){
        .link = event->link,
        .id = event->id,
        .method = event->method,
        .key_id = g_strdup(caller->key_id),
        .call_id = g_strdup(caller->call_id),
        .request_id = g_strdup(event->request_id),
        .first_ms = event->now_ms - caller->retry_after_ms,
        .deadline_ms = event->deadline_ms ? event->deadline_ms - ANSWER_TRAVEL_MS : INT64_MAX,
        .retried = caller->retry_after_ms != 0,
    };
    return self;
}

call *call_new_inner(const call *outer, enum method_id method, const void *request,
                     const char *call_id)
{
    call *self = g_rc_box_new(call);

    *self = (call){
        .method = &methods[method],
        .request = pb_copy(request),
        .key_id = g_strdup(outer->key_id),
        .call_id = g_strdup(call_id),
        .request_id = g_strdup(outer->request_id),
        .first_ms = outer->first_ms,
        .deadline_ms = outer->deadline_ms,
        .retried = outer->retried,
    };
    return self;
}

call *call_ref(call *self)
{
    return g_rc_box_acquire(self);
}

static void call_clear(void *arg)
{
    call *self = arg;

    pb_free(self->request);
    g_clear_pointer(&self->reply, g_bytes_unref);
    g_clear_pointer(&self->found, g_ptr_array_unref);
    g_clear_error(&self->failure);
    g_free(self->key_id);
    g_free(self->call_id);
    g_free(self->request_id);
}

void call_unref(void *self)
{
    g_rc_box_release_full(self, call_clear);
}

static void answer(core *c, call *self, const GError *error)
{
    if (self->answered)
        return;
    self->answered = true;
    if (!self->link) {
        self->failure = error ? g_error_copy(error) : NULL;
        return;
    }
    const struct link *link = g_hash_table_lookup(c->links, &self->link);
    action what = { ACTION_ANSWER, self->link, self->id };

    if (error)
        what.error = g_error_copy(error);
    else
        what.body = self->reply ? g_steal_pointer(&self->reply) : g_bytes_new(NULL, 0);
    emit(c, what);
    if (link)
        g_hash_table_remove(link->calls, &self->id);
}

void call_promise(call *self, const void *reply)
{
    g_clear_pointer(&self->reply, g_bytes_unref);
    self->reply = reply ? pb_pack(reply) : NULL;
}

bool call_reply(core *c, call *self, const void *reply)
{
    call_promise(self, reply);
    answer(c, self, NULL);
    return true;
}

void call_fail(core *c, call *self, const GError *error)
{
    answer(c, self, error);
}

call *call_hold(call *self)
{
    self->holds++;
    return self;
}

void call_release(core *c, call *self)
{
    if (--self->holds)
        return;
    /* So that the caller's API server has dropped what this call ended by the time it replies. */
    flush_forgotten(c);
    answer(c, self, NULL);
}

bool call_precedes(const core *c, const call *self, int64_t created_us)
{
    return self->retried && created_us > c->wall_us - (c->now_ms - self->first_ms) * 1000;
}

bool call_wait(GQueue *list, call *self)
{
    g_queue_push_tail(list, call_ref(self));
    return true;
}

void calls_fail(core *c, GQueue *list, const GError *error)
{
    for (call *waiter; (waiter = g_queue_pop_head(list)); call_unref(waiter))
        call_fail(c, waiter, error);
}

void calls_resume(core *c, GQueue *list)
{
    while (list->head)
        g_queue_push_tail_link(&c->ready, g_queue_pop_head_link(list));
}

void calls_release(core *c, GQueue *list)
{
    for (call *waiter; (waiter = g_queue_pop_head(list)); call_unref(waiter))
        call_release(c, waiter);
}
