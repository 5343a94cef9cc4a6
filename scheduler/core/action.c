#include "scheduler/core/action.h"

#include "scheduler/core/reply.h"

#define TELL_TIMEOUT_MS 10000
#define FORGET_BATCH 10000

void emit(core *c, action what)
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
    g_free(self->request_id);
    g_free(self->note);
    g_clear_pointer(&self->body, g_bytes_unref);
    g_clear_error(&self->error);
    g_free(self);
}

uint64_t ask_node(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *request_id, int64_t timeout_ms)
{
    emit(c, (action){ ACTION_CALL, node->link->id, ++c->last_call, method, timeout_ms,
                      g_strdup(request_id), pb_pack(request) });
    return c->last_call;
}

static void tell(core *c, const struct link *link, enum method_id method, GBytes *body)
{
    emit(c, (action){ ACTION_CALL, link->id, 0, method, TELL_TIMEOUT_MS, g_strdup(""), body });
}

void tell_node(core *c, const struct node *node, enum method_id method, const void *request)
{
    if (node->link)
        tell(c, node->link, method, pb_pack(request));
}

void forget(core *c, enum forgotten kind, const char *name)
{
    g_ptr_array_add(c->forgotten[kind], g_strdup(name));
    if (c->forgotten[kind]->len == FORGET_BATCH)
        flush_forgotten(c);
}

struct forgetting {
    enum forgotten kind;
    char name[];
};

static void forget_now(core *c, void *arg)
{
    g_autofree struct forgetting *what = arg;

    forget(c, what->kind, what->name);
}

void forget_when_stored(core *c, enum forgotten kind, const char *name)
{
    struct forgetting *what = g_malloc(sizeof *what + strlen(name) + 1);

    what->kind = kind;
    g_stpcpy(what->name, name);
    write_record(c, NULL, NULL, (struct write){ forget_now, what, g_free });
}

void flush_forgotten(core *c)
{
    PbForgetRequest request = PB_INIT(ForgetRequest);

    LIST_LEND(&request, sandbox_ids, c->forgotten[FORGET_SANDBOX]);
    LIST_LEND(&request, key_ids, c->forgotten[FORGET_KEY]);
    LIST_LEND(&request, tenants, c->forgotten[FORGET_TENANT]);
    LIST_LEND(&request, lost_nodes, c->forgotten[FORGET_LOST_NODE]);
    if (!(request.n_sandbox_ids + request.n_key_ids + request.n_tenants + request.n_lost_nodes))
        return;
    g_autoptr(GBytes) body = pb_pack(&request);
    for (unsigned i = 0; i < c->api_links->len; i++)
        tell(c, c->api_links->pdata[i], METHOD_FORGET, g_bytes_ref(body));
    for (int kind = 0; kind < FORGET_KINDS; kind++)
        g_ptr_array_set_size(c->forgotten[kind], 0);
}

uint64_t probe_api(core *c, const struct link *link)
{
    flush_forgotten(c);
    emit(c, (action){ ACTION_CALL, link->id, ++c->last_call, METHOD_FORGET, TELL_TIMEOUT_MS,
                      g_strdup(""), g_bytes_new(NULL, 0) });
    return c->last_call;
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

void note_placement(core *c, const char *request_id, const char *sandbox, const char *node)
{
    emit(c, (action){ ACTION_LOG, .text = g_strconcat("placing ", sandbox, " on ", node, NULL),
                      .request_id = g_strdup(request_id) });
}

void write_record(core *c, char *key, GBytes *value, struct write then)
{
    if (then.call)
        call_hold(call_ref(then.call));
    g_queue_push_tail(&c->writes, g_memdup2(&then, sizeof then));
    emit(c, (action){ ACTION_WRITE, .text = key, .body = value });
}

bool check_store(const core *c, GError **err)
{
    return !c->stall || fail_with(err, c->stall);
}

bool reply_when_stored(core *c, call *to, const void *reply)
{
    call_promise(to, reply);
    write_record(c, NULL, NULL, (struct write){ .call = to });
    return true;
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
            call_release(c, then->call);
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
