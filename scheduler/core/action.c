#include "scheduler/core/action.h"

#define FORGET_TIMEOUT_MS 10000

static void emit(core *c, action what)
{
    g_queue_push_tail(&c->actions, g_memdup2(&what, sizeof what));
}

action *core_next_action(core *self)
{
    return g_queue_pop_head(&self->actions);
}

void action_free(action *self)
{
    g_free(self->text);
    g_clear_pointer(&self->body, g_bytes_unref);
    g_clear_error(&self->error);
    g_free(self);
}

call *call_new(const struct event *event)
{
    call *self = g_rc_box_new(call);

    *self = (call){ .link = event->link,
                    .id = event->id,
                    .method = event->method,
                    .key_id = g_strdup(event->caller ? event->caller->key_id : ""),
                    .request_id = g_strdup(event->request_id) };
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
    g_free(self->key_id);
    g_free(self->request_id);
}

void call_unref(void *self)
{
    g_rc_box_release_full(self, call_clear);
}

bool call_reply(core *c, call *self, const void *reply)
{
    if (!self->answered)
        emit(c, (action){ ACTION_ANSWER, self->link, self->id,
                          .body = reply ? pb_pack(reply) : g_bytes_new(NULL, 0) });
    self->answered = true;
    return true;
}

void call_fail(core *c, call *self, const GError *error)
{
    if (!self->answered)
        emit(c, (action){ ACTION_ANSWER, self->link, self->id, .error = g_error_copy(error) });
    self->answered = true;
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

void calls_retry(core *c, GQueue *list)
{
    /* A call may go back into the same list. */
    GQueue waiters = *list;

    g_queue_init(list);
    for (call *waiter; (waiter = g_queue_pop_head(&waiters)); call_unref(waiter))
        call_serve(c, waiter);
}

uint64_t ask_node(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *request_id, int64_t timeout_ms)
{
    emit(c, (action){ ACTION_CALL, node->link->id, ++c->last_call, method, timeout_ms,
                      g_strdup(request_id), pb_pack(request) });
    return c->last_call;
}

void flush_forgotten(core *c)
{
    PbForgetRequest request = PB_INIT(ForgetRequest);

    if (!c->forgotten->len)
        return;
    request.n_sandbox_ids = c->forgotten->len;
    request.sandbox_ids = (char **)c->forgotten->pdata;
    g_autoptr(GBytes) body = pb_pack(&request);
    for (unsigned i = 0; i < c->api_links->len; i++) {
        const struct link *link = c->api_links->pdata[i];

        emit(c, (action){ ACTION_CALL, link->id, 0, METHOD_FORGET, FORGET_TIMEOUT_MS, g_strdup(""),
                          g_bytes_ref(body) });
    }
    g_ptr_array_set_size(c->forgotten, 0);
}

void drop_link(core *c, uint32_t link)
{
    emit(c, (action){ ACTION_DROP, link });
}

void note(core *c, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    emit(c, (action){ ACTION_LOG, .text = g_strdup_vprintf(format, args) });
    va_end(args);
}

void write_record(core *c, char *key, GBytes *value, struct write then)
{
    if (then.call)
        call_ref(then.call);
    g_queue_push_tail(&c->writes, g_memdup2(&then, sizeof then));
    emit(c, (action){ ACTION_WRITE, .text = key, .body = value });
}

void write_discard(void *write)
{
    struct write *then = write;

    if (then->discard)
        then->discard(then->arg);
    if (then->call)
        call_unref(then->call);
    g_free(then);
}

void writes_committed(core *c, size_t count)
{
    g_assert(count <= c->writes.length);
    while (count--) {
        struct write *then = g_queue_pop_head(&c->writes);

        if (then->committed)
            then->committed(c, then->arg);
        if (then->call)
            call_reply(c, then->call, NULL);
        then->discard = NULL;
        write_discard(then);
    }
}

void writes_stalled(core *c)
{
    for (const GList *each = c->writes.head; each; each = each->next) {
        const struct write *then = each->data;

        if (then->call)
            call_fail(c, then->call, c->stall);
    }
}
