/* OfferTools: takes calls from the guest's programs, and sends each to the client that has the
 * tool. */
#include <errno.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "common/base/tool.h"
#include "common/loop/io.h"
#include "images/guest/base/handlers.h"
#include "images/guest/tools/tools.h"

#define REPLY_MS 60000
#define ACCEPT_RETRY_MS 100

struct offer {
    const PbToolInput *input;
    stream *node;
    GQueue callers;
    unsigned open; /* how many of them have sent their calls */
    uint32_t last_id;
    struct waitq changed;
};

struct caller {
    io *peer;
    fiber *fiber;
    uint32_t id;
    PbToolResult *result;
    bool gone;
    struct waitq changed;
};

/* The newest comes first, and has the calls. */
static GList *offers;

static const PbTool *find_tool(const char *name, struct offer **offer)
{
    for (const GList *each = offers; each; each = each->next) {
        const PbToolInput *input = (*offer = each->data)->input;

        for (size_t i = 0; i < input->n_tools; i++)
            if (g_str_equal(input->tools[i]->name, name))
                return input->tools[i];
    }
    return NULL;
}

static bool read_exactly(io *peer, void *buffer, size_t size, GError **err)
{
    for (size_t done = 0, count; done < size; done += count) {
        /* It is nearly always there already, and a wait costs a turn of the loop. */
        ssize_t ready = read(io_fd(peer), (char *)buffer + done, size - done);

        count = ready < 0 ? size - done : (size_t)ready;
        if (ready < 0 && !io_read(peer, (char *)buffer + done, &count, err))
            return false;
        if (!count)
            return fail(err, CODE_INVALID_ARGUMENT, "the call is cut short");
    }
    return true;
}

/* The call borrows from the bytes, which a NUL must follow. */
static bool parse_call(char *at, const char *end, GPtrArray *words, PbToolCall *call, GError **err)
{
    for (uint64_t count = 0; words->len < 2 || words->len - 2 < count; at += strlen(at) + 1) {
        if (at + strlen(at) == end || !g_utf8_validate(at, -1, NULL))
            return fail(err, CODE_INVALID_ARGUMENT, "its arguments must be UTF-8 text");
        g_ptr_array_add(words, at);
        if (words->len == 2)
            count = g_ascii_strtoull(at, NULL, 10);
    }
    call->name = words->pdata[0];
    call->argv = (char **)words->pdata + 2;
    call->n_argv = words->len - 2;
    call->stdin = (ProtobufCBinaryData){ end - at, (uint8_t *)at };
    return true;
}

static bool fail_too_large(GError **err)
{
    return fail(err, CODE_INVALID_ARGUMENT,
                "its arguments and input are over %zu KiB; send less at a time",
                TOOL_CALL_BYTES_MAX >> 10);
}

static void watch_for_hang_up(void *arg)
{
    struct caller *self = arg;

    self->gone = io_wait(self->peer, UV_READABLE, NULL);
    waitq_wake(&self->changed);
}

static bool await_result(struct caller *self, const struct offer *offer)
{
    g_autoptr(fiber) watcher = fiber_spawn(watch_for_hang_up, self);
    PbToolEvent cancel = PB_INIT(ToolEvent);

    cancel.event_case = PB_TOOL_EVENT_CANCEL;
    cancel.cancel = self->id;
    while (!self->result) {
        bool gone = self->gone;

        self->gone = false;
        if (!(gone ? stream_send_pb(offer->node, &cancel, NULL) : waitq_wait(&self->changed, NULL)))
            return self->result != NULL;
    }
    return true;
}

static bool send_call(struct caller *self, struct offer *offer, PbToolCall *call)
{
    PbToolEvent event = PB_INIT(ToolEvent);

    while (offer->open == TOOL_CALLS_OPEN_MAX)
        if (!waitq_wait(&offer->changed, NULL))
            return false;
    call->id = self->id = ++offer->last_id;
    event.event_case = PB_TOOL_EVENT_CALL;
    event.call = call;
    offer->open++;
    bool ok = stream_send_pb(offer->node, &event, NULL) && await_result(self, offer);

    offer->open--;
    return ok;
}

static bool make_call(struct caller *self, PbToolCall *call, GError **err)
{
    struct offer *offer = NULL;
    const PbTool *tool = find_tool(call->name, &offer);

    if (!tool)
        return fail(err, CODE_NOT_FOUND, "no attached client offers this host tool");
    if (!tool->command) {
        call->arguments_json = (char *)call->stdin.data;
        if (!g_utf8_validate_len(call->arguments_json, call->stdin.len, NULL))
            return fail(err, CODE_INVALID_ARGUMENT, "its arguments must be JSON");
        call->stdin.len = 0;
    }
    if (protobuf_c_message_get_packed_size(&call->base) > TOOL_CALL_BYTES_MAX)
        return fail_too_large(err);
    g_queue_push_tail(&offer->callers, self);
    bool ok = send_call(self, offer, call);

    g_queue_remove(&offer->callers, self);
    waitq_wake(&offer->changed);
    return ok || fail(err, CODE_ABORTED, "its client went away, and the call may have been made");
}

static bool take_call(struct caller *self, GError **err)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    PbToolCall call = PB_INIT(ToolCall);
    uint32_t size;

    if (!read_exactly(self->peer, &size, sizeof size, err))
        return false;
    if (size > TOOL_CALL_BYTES_MAX)
        return fail_too_large(err);
    g_autofree char *bytes = g_malloc0(size + 1);

    return read_exactly(self->peer, bytes, size, err) &&
           parse_call(bytes, bytes + size, words, &call, err) && make_call(self, &call, err);
}

static void reply(io *peer, const PbToolResult *result)
{
    g_auto(fiber_scope) limit = fiber_shield(REPLY_MS);
    g_autoptr(GString) answer = g_string_new(NULL);
    int failure = result->denied ? TOOL_DENIED : TOOL_FAILED;

    g_string_printf(answer, "%d %zu\n%s", *result->error ? failure : result->exit_code & 0xff,
                    strlen(result->json) + result->stdout.len, result->json);
    g_string_append_len(answer, (char *)result->stdout.data, (gssize)result->stdout.len);
    g_string_append_len(answer, (char *)result->stderr.data, (gssize)result->stderr.len);
    g_string_append(answer, result->error);
    io_write(peer, answer->str, answer->len, NULL);
}

static void serve_caller(void *peer)
{
    struct caller self = { peer, fiber_current() };
    g_autoptr(GError) error = NULL;
    PbToolResult failure = PB_INIT(ToolResult);

    if (!take_call(&self, &error))
        failure.error = error->message;
    reply(peer, error ? &failure : self.result);
    pb_free(self.result);
    io_close(peer);
}

static void accept_callers(void *listener)
{
    while (io_wait(listener, UV_READABLE, NULL)) {
        int fd = accept4(io_fd(listener), NULL, NULL, SOCK_CLOEXEC);
        io *peer = fd < 0 ? NULL : io_new(fd, NULL);

        if (peer)
            fiber_go(serve_caller, peer);
        else if (errno != EAGAIN)
            fiber_sleep(ACCEPT_RETRY_MS, NULL);
    }
}

static bool listen_once(GError **err)
{
    static io *listener;
    const struct sockaddr_un at = { AF_UNIX, TOOLS_SOCKET };

    if (listener)
        return true;
    g_autoptr(io) made = io_new(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), err);

    if (!made)
        return false;
    if (g_mkdir_with_parents(TOOLS_DIR, 0755) < 0 ||
        bind(io_fd(made), (const struct sockaddr *)&at, sizeof at) < 0 ||
        chmod(TOOLS_SOCKET, 0666) < 0 || listen(io_fd(made), SOMAXCONN) < 0)
        return fail_errno(err, "listen on " TOOLS_SOCKET);
    fiber_go(accept_callers, listener = g_steal_pointer(&made));
    return true;
}

static bool take_results(struct offer *self, GError **err)
{
    for (;;) {
        g_autoptr(PbToolInput) input = stream_expect(self->node, PB_TYPE(ToolInput), err);

        if (!input)
            return false;
        for (const GList *each = self->callers.head; each && input->result; each = each->next) {
            struct caller *caller = each->data;

            if (caller->id == input->result->id && !caller->result) {
                caller->result = g_steal_pointer(&input->result);
                waitq_wake(&caller->changed);
            }
        }
    }
}

static bool stock(struct offer *self, GError **err)
{
    PbToolEvent event = PB_INIT(ToolEvent);

    for (size_t i = 0; i < self->input->n_tools; i++)
        if (!shelf_put(self->input->tools[i], err))
            return false;
    event.event_case = PB_TOOL_EVENT_READY;
    event.ready = &(PbToolsReady)PB_INIT(ToolsReady);
    return stream_send_pb(self->node, &event, err);
}

static void withdraw(struct offer *self)
{
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);
    struct offer *earlier;

    offers = g_list_remove(offers, self);
    for (size_t i = 0; i < self->input->n_tools; i++) {
        const PbTool *other = find_tool(self->input->tools[i]->name, &earlier);

        if (!other || other->command != self->input->tools[i]->command)
            shelf_remove(self->input->tools[i]);
        if (other)
            shelf_put(other, NULL);
    }
    for (const GList *each = self->callers.head; each; each = each->next)
        fiber_cancel(((struct caller *)each->data)->fiber);
    while (self->callers.length)
        waitq_wait(&self->changed, NULL);
}

bool serve_offer_tools(stream *call, GError **err)
{
    g_autoptr(PbToolInput) input = stream_expect(call, PB_TYPE(ToolInput), err);
    struct offer self = { input, call };

    if (!input || !listen_once(err))
        return false;
    offers = g_list_prepend(offers, &self);
    bool ok = stock(&self, err) && take_results(&self, err);

    withdraw(&self);
    return ok;
}
