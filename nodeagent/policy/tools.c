/* ServeTools: carries a guest's calls to a client, once each is judged and audited. */
#include <jansson.h>

#include "common/audit/audit.h"
#include "common/base/tool.h"
#include "nodeagent/egress/governed.h"
#include "nodeagent/policy/judge.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/visit.h"

#define READY_MS 60000
/* What a result's other fields may take. */
#define RESULT_SLACK 1024

struct session {
    sandbox *target;
    stream *client, *guest;
    GPtrArray *tools; /* of PbTool: those that the guest is shown */
    GHashTable *open; /* from a call's id to its tool */
    uint64_t calls;
    GError *failure;
    bool over;
    struct waitq ended;
};

static const PbTool *find_tool(const GPtrArray *tools, const char *name)
{
    for (unsigned i = 0; i < tools->len; i++)
        if (g_str_equal(((const PbTool *)tools->pdata[i])->name, name))
            return tools->pdata[i];
    return NULL;
}

static bool check_tool(const sandbox *target, const PbTool *tool, GError **err)
{
    const char *name = tool->name;
    size_t size = strspn(name, tool->command ? G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.-"
                                             : G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

    if (!size || name[size] || size > TOOL_NAME_MAX || strchr(".-", *name))
        return fail(
            err, CODE_INVALID_ARGUMENT,
            "tools: a name is up to %d letters, digits and '_', and a command's may have '.' "
            "and '-' after the first",
            TOOL_NAME_MAX);
    return !tool->command || !target->placement->settings->hardened ||
           fail(err, CODE_FAILED_PRECONDITION,
                "a hardened sandbox runs only its listed programs, so it cannot have the host "
                "command "
                "%s; offer a function, or leave the hardening out",
                name);
}

static bool choose_tools(struct session *self, const PbToolInput *offer, GError **err)
{
    g_auto(charters) all = { 0 };

    if (!offer->n_tools || offer->n_tools > TOOLS_MAX)
        return fail(err, CODE_INVALID_ARGUMENT, "tools: offer from 1 to %d", TOOLS_MAX);
    if (!governed_by(self->target, &all, err))
        return false;
    for (size_t i = 0; i < offer->n_tools; i++) {
        PbTool *tool = offer->tools[i];
        bool listed = true;

        if (!check_tool(self->target, tool, err))
            return false;
        if (find_tool(self->tools, tool->name))
            return fail(err, CODE_INVALID_ARGUMENT, "tools: %s is offered twice", tool->name);
        for (int which = 0; which < CHARTER_COUNT; which++)
            listed &= !all.of[which] || charter_lists_tool(all.of[which], tool->name);
        if (listed)
            g_ptr_array_add(self->tools, tool);
    }
    return true;
}

static PbToolEvent *receive_event(stream *from, GError **err)
{
    g_autoptr(GBytes) packed = NULL;

    return event_receive(from, PB_TYPE(ToolEvent), &packed, err);
}

static bool announce(struct session *self, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(READY_MS);
    g_autofree char **names = g_new(char *, self->tools->len);
    g_autoptr(GError) error = NULL;
    PbToolInput offer = PB_INIT(ToolInput);
    PbToolsReady ready = PB_INIT(ToolsReady);
    PbToolEvent event = PB_INIT(ToolEvent);

    offer.tools = (PbTool **)self->tools->pdata;
    offer.n_tools = self->tools->len;
    /* If this fails, the answer says why. */
    stream_send_pb(self->guest, &offer, NULL);
    g_autoptr(PbToolEvent) answer = receive_event(self->guest, &error);

    if (error_code(error) == CODE_UNIMPLEMENTED)
        return fail(
            err, CODE_FAILED_PRECONDITION,
            "the sandbox has run since before there were host tools; use a new one, or a copy "
            "from `paddock snapshot restore --disk-only`");
    if (!answer)
        return fail_with(err, error);
    for (; ready.n_names < offer.n_tools; ready.n_names++)
        names[ready.n_names] = offer.tools[ready.n_names]->name;
    ready.names = names;
    event.event_case = PB_TOOL_EVENT_READY;
    event.ready = &ready;
    return stream_send_pb(self->client, &event, err);
}

static void record(const struct session *self, const char *name, const char *target,
                   const char *outcome, const char *detail)
{
    audit_record(&(struct audit_note){ "tool", self->target->placement->tenant,
                                       self->target->placement->id, .action = name,
                                       .target = target, .outcome = outcome, .detail = detail });
}

/* As rules and the log see them. JSON is written anew, so that an escape hides nothing. */
static char *arguments_of(const PbTool *tool, const PbToolCall *call, GError **err)
{
    if (tool->command) {
        GString *line = g_string_new(NULL);

        for (size_t i = 0; i < call->n_argv; i++)
            g_string_append_printf(line, i ? " %s" : "%s", call->argv[i]);
        return g_string_free(line, false);
    }
    json_error_t cause;
    json_auto_t *parsed =
        json_loads(call->arguments_json, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &cause);

    if (json_object_size(parsed) == 2 && json_is_array(json_object_get(parsed, "args")) &&
        json_is_object(json_object_get(parsed, "kwargs")))
        return json_dumps(parsed, JSON_COMPACT | JSON_SORT_KEYS);
    g_autofree char *why =
        g_utf8_make_valid(parsed ? "they are not args and kwargs" : cause.text, -1);

    fail(err, CODE_INVALID_ARGUMENT, "the arguments cannot be sent: %s", why);
    return NULL;
}

static bool refuse(const struct session *self, uint32_t id, const GError *why, GError **err)
{
    PbToolResult result = PB_INIT(ToolResult);
    PbToolInput input = PB_INIT(ToolInput);

    result.id = id;
    result.error = why->message;
    result.denied = error_code(why) == CODE_PERMISSION_DENIED;
    input.result = &result;
    return stream_send_pb(self->guest, &input, err);
}

static bool pass_call(struct session *self, const PbToolCall *call, GError **err)
{
    const PbTool *tool = find_tool(self->tools, call->name);
    g_autoptr(GError) refusal = NULL;
    PbToolCall onward = PB_INIT(ToolCall);
    PbToolEvent event = PB_INIT(ToolEvent);

    if (!tool || g_hash_table_size(self->open) == TOOL_CALLS_OPEN_MAX ||
        g_hash_table_contains(self->open, GUINT_TO_POINTER(call->id)))
        return fail_malformed(err);
    g_autofree char *arguments = arguments_of(tool, call, &refusal);
    bool allowed =
        arguments && judge_tool_call(self->target, tool->name, arguments, self->calls, &refusal);

    record(self, tool->name, arguments, allowed ? "started" : "denied",
           refusal ? refusal->message : NULL);
    if (refusal)
        return refuse(self, call->id, refusal, err);
    self->calls++;
    g_hash_table_insert(self->open, GUINT_TO_POINTER(call->id), (void *)tool);
    onward.id = call->id;
    onward.name = tool->name;
    if (tool->command) {
        onward.argv = call->argv;
        onward.n_argv = call->n_argv;
        onward.stdin = call->stdin;
    } else {
        onward.arguments_json = call->arguments_json;
    }
    event.event_case = PB_TOOL_EVENT_CALL;
    event.call = &onward;
    return stream_send_pb(self->client, &event, err);
}

static bool pass_event(struct session *self, GError **err)
{
    g_autoptr(PbToolEvent) event = receive_event(self->guest, err);
    PbToolEvent cancel = PB_INIT(ToolEvent);

    if (!event)
        return false;
    if (event->event_case == PB_TOOL_EVENT_CALL)
        return pass_call(self, event->call, err);
    if (event->event_case != PB_TOOL_EVENT_CANCEL)
        return fail_malformed(err);
    cancel.event_case = PB_TOOL_EVENT_CANCEL;
    cancel.cancel = event->cancel;
    return !g_hash_table_contains(self->open, GUINT_TO_POINTER(event->cancel)) ||
           stream_send_pb(self->client, &cancel, err);
}

static bool pass_result(struct session *self, const PbToolInput *input, GError **err)
{
    const PbToolResult *result = input->result;
    const PbTool *tool =
        result ? g_hash_table_lookup(self->open, GUINT_TO_POINTER(result->id)) : NULL;
    g_autoptr(GError) too_large = NULL;
    g_autofree char *status = NULL;

    if (!tool)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "after the first, each message must be the result of a call that is open");
    g_hash_table_remove(self->open, GUINT_TO_POINTER(result->id));
    if (tool->command)
        status = g_strdup_printf("exit_code=%d", result->exit_code);
    record(self, tool->name, NULL,
           !*result->error  ? "ok"
           : result->denied ? "denied"
                            : "aborted",
           *result->error ? result->error : status);
    if (protobuf_c_message_get_packed_size(&result->base) <= TOOL_RESULT_BYTES_MAX + RESULT_SLACK)
        return stream_send_pb(self->guest, input, err);
    fail(&too_large, CODE_RESOURCE_EXHAUSTED, "its result is over %zu MiB; ask for less at a time",
         TOOL_RESULT_BYTES_MAX >> 20);
    return refuse(self, result->id, too_large, err);
}

/* Takes the error. The first side to end says how the session did. */
static void end(struct session *self, GError *error)
{
    if (!self->over)
        self->failure = g_steal_pointer(&error);
    g_clear_error(&error);
    self->over = true;
    waitq_wake(&self->ended);
}

static void pass_events(void *self)
{
    GError *error = NULL;

    while (pass_event(self, &error))
        continue;
    end(self, error);
}

static void pass_results(void *arg)
{
    struct session *self = arg;
    GError *error = NULL;

    for (bool more = true; more;) {
        g_autoptr(PbToolInput) input = NULL;

        more = stream_recv_pb(self->client, PB_TYPE(ToolInput), &input, &error) && input &&
               pass_result(self, input, &error);
    }
    end(self, error);
}

static void converse(struct session *self)
{
    g_autoptr(fiber) events = fiber_spawn(pass_events, self);
    g_autoptr(fiber) results = fiber_spawn(pass_results, self);
    GError *error = NULL;

    while (!self->over && waitq_wait(&self->ended, &error))
        continue;
    end(self, error);
}

bool serve_serve_tools(sandbox *target, stream *call, GError **err)
{
    g_auto(visit) during = visit_begin(target);
    g_autoptr(PbToolInput) offer = stream_expect(call, PB_TYPE(ToolInput), err);
    g_autoptr(GPtrArray) tools = g_ptr_array_new();
    g_autoptr(GHashTable) open = g_hash_table_new(NULL, NULL);
    struct session self = { target, call, .tools = tools, .open = open };

    if (!offer || !choose_tools(&self, offer, err))
        return false;
    g_autoptr(stream) onward = self.guest = visit_open(target, METHOD_OFFER_TOOLS, err);

    if (!onward)
        return false;
    if (announce(&self, &self.failure))
        converse(&self);
    g_autoptr(GError) failure = self.failure;

    return !failure || visit_explain(target, failure, "while host tools were offered", err);
}
