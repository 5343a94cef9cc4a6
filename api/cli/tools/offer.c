#include "api/cli/tools/offer.h"

#include "api/calls/replies.h"
#include "api/tools/spawn.h"

struct tool_offer {
    client *api;
    char *sandbox;
    struct tool_place place;
    tool_rules *rules;
    GPtrArray *offered; /* of PbTool */
    stream *call;
    fiber *server;
    GQueue jobs;
    struct fiber_lock preparing;
    GError *failure;
    struct waitq changed;
};

struct job {
    tool_offer *offer;
    PbToolCall *call;
    fiber *fiber;
};

static const struct tool *find_offered(const tool_offer *self, const char *name)
{
    for (unsigned i = 0; i < self->offered->len; i++)
        if (g_str_equal(((const PbTool *)self->offered->pdata[i])->name, name))
            return tool_rules_find(self->rules, name);
    return NULL;
}

static bool prepare(tool_offer *self, GError **err)
{
    if (!self->place.before)
        return true;
    if (!fiber_lock(&self->preparing, err))
        return false;
    bool ok = self->place.before(self->place.arg, err);

    fiber_unlock(&self->preparing);
    return ok;
}

static PbToolResult *run(tool_offer *self, const PbToolCall *call, GError **err)
{
    const struct tool *tool = find_offered(self, call->name);
    bool names_branch = false;

    if (!tool) {
        fail(err, CODE_PERMISSION_DENIED, "this client does not offer it");
        return NULL;
    }
    g_auto(GStrv) argv = tool_permit(tool, call->argv, call->n_argv, &names_branch, err);
    g_auto(GStrv) env = g_get_environ();

    if (!argv || (names_branch && !prepare(self, err)))
        return NULL;
    for (size_t i = 0; tool->env && i < tool->env->count; i++)
        env = g_environ_setenv(env, tool->env->items[i]->key, tool->env->items[i]->text, true);
    return tool_spawn(&(struct spawning){ argv, env, self->place.folder, call->stdin }, err);
}

static void do_job(void *arg)
{
    g_autofree struct job *self = arg;
    g_autoptr(PbToolCall) call = self->call;
    g_autoptr(GError) error = NULL;
    g_autoptr(PbToolResult) result = run(self->offer, call, &error);
    g_autofree char *why = error ? g_utf8_make_valid(error->message, -1) : NULL;
    PbToolResult failure = PB_INIT(ToolResult);
    PbToolInput input = PB_INIT(ToolInput);

    failure.error = why;
    failure.denied = error_code(error) == CODE_PERMISSION_DENIED;
    input.result = result ?: &failure;
    input.result->id = call->id;
    /* A call that was cancelled needs its result too. */
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    stream_send_pb(self->offer->call, &input, NULL);
    g_queue_remove(&self->offer->jobs, self);
    waitq_wake(&self->offer->changed);
}

static bool take_event(tool_offer *self, GError **err)
{
    g_autoptr(PbToolEvent) event = stream_expect(self->call, PB_TYPE(ToolEvent), err);

    if (event && event->event_case == PB_TOOL_EVENT_CALL) {
        struct job *job = g_new(struct job, 1);

        *job = (struct job){ self, g_steal_pointer(&event->call), fiber_go(do_job, job) };
        g_queue_push_tail(&self->jobs, job);
    } else if (event && event->event_case == PB_TOOL_EVENT_CANCEL) {
        for (const GList *each = self->jobs.head; each; each = each->next)
            if (((struct job *)each->data)->call->id == event->cancel)
                fiber_cancel(((struct job *)each->data)->fiber);
    }
    return event != NULL;
}

static void hang_up(tool_offer *self, const GError *why)
{
    g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

    if (self->call)
        stream_break(self->call, why);
    for (const GList *each = self->jobs.head; each; each = each->next)
        fiber_cancel(((struct job *)each->data)->fiber);
    while (self->jobs.length)
        waitq_wait(&self->changed, NULL);
    g_clear_pointer(&self->call, stream_close);
}

static bool attach(tool_offer *self, GError **err)
{
    PbToolInput first = PB_INIT(ToolInput);

    first.sandbox = self->sandbox;
    first.tools = (PbTool **)self->offered->pdata;
    first.n_tools = self->offered->len;
    if (!(self->call = client_open(self->api, METHOD_SERVE_TOOLS, err)))
        return false;
    /* If the call is already over, receiving says why. */
    stream_send_pb(self->call, &first, NULL);
    g_autoptr(PbToolEvent) event = stream_expect(self->call, PB_TYPE(ToolEvent), err);

    for (size_t i = 0; event && event->event_case == PB_TOOL_EVENT_READY && i < first.n_tools; i++)
        if (!words_contain(event->ready->names, event->ready->n_names, first.tools[i]->name))
            say("the host tool %s is not offered, as a policy's tool_allowlist lacks it",
                first.tools[i]->name);
    return event != NULL;
}

/* Offering again would wake a paused sandbox, so this waits until something else has. */
static bool await_running(const tool_offer *self, GError **why)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = self->sandbox;
    while (pause_to_retry(NULL)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(PbSandbox) sandbox = client_call(self->api, METHOD_GET_SANDBOX, &request, &error);

        if (!sandbox && !error_may_pass(error)) {
            g_clear_error(why);
            return fail_with(why, error);
        }
        if (sandbox && sandbox->state == PB_SANDBOX_STATE_RUNNING)
            return true;
        if (sandbox && sandbox_is_over(sandbox))
            return false;
    }
    return false;
}

static void serve(void *arg)
{
    tool_offer *self = arg;
    g_autoptr(GError) error = NULL;

    do {
        g_clear_error(&error);
        for (bool more = self->call || attach(self, &error); more;)
            more = take_event(self, &error);
        hang_up(self, error);
    } while ((error_may_pass(error) || error_code(error) == CODE_ABORTED) &&
             await_running(self, &error));
    self->failure = g_steal_pointer(&error);
    waitq_wake(&self->changed);
}

static void choose(tool_offer *self, char **names)
{
    for (unsigned i = 0; i < self->rules->tools->len; i++) {
        const struct tool *tool = &g_array_index(self->rules->tools, struct tool, i);
        PbTool offered = PB_INIT(Tool);

        offered.name = (char *)tool->name;
        offered.command = true;
        offered.subcommands = tool->subcommands;
        offered.n_subcommands = g_strv_length(tool->subcommands);
        if (!names || !*names || g_strv_contains((const char *const *)names, tool->name))
            g_ptr_array_add(self->offered, pb_copy(&offered));
    }
}

tool_offer *tools_offer(client *api, const char *sandbox, const struct tool_words *words,
                        const struct tool_place *place, GError **err)
{
    g_autoptr(tool_offer) self = g_new(tool_offer, 1);

    *self = (tool_offer){ api, g_strdup(sandbox), *place,
                          .offered = g_ptr_array_new_with_free_func(pb_free) };
    if (tool_words_are_empty(words))
        return g_steal_pointer(&self);
    if (!(self->rules = tool_words_read(words, place->folder, place->branch, err)))
        return NULL;
    choose(self, words->names);
    if (!attach(self, err))
        return NULL;
    self->server = fiber_spawn(serve, self);
    return g_steal_pointer(&self);
}

bool tool_offer_await(tool_offer *self, GError **err)
{
    while (!self->failure)
        if (!waitq_wait(&self->changed, err))
            return false;
    return fail_with(err, self->failure);
}

void tool_offer_free(tool_offer *self)
{
    fiber_stop(self->server);
    stream_close(self->call);
    g_clear_pointer(&self->rules, tool_rules_free);
    g_ptr_array_unref(self->offered);
    g_clear_error(&self->failure);
    g_free(self->sandbox);
    g_free(self);
}

static tool_offer *of_options;

bool tools_prepare_given(PbRunRequest *request, GError **err)
{
    if (tool_words_are_empty(tool_words_given()))
        return true;
    if (request->detach && !request->terminal)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "host tools need this command to stay, so they cannot go with --detach; start "
                    "`paddock tool serve` first");
    request->hold = true;
    return tool_words_check(tool_words_given(), err);
}

bool tools_offer_given(const char *sandbox, GError **err)
{
    if (tool_words_are_empty(tool_words_given()))
        return true;
    /* Its own, as a shell outlasts the call that started it. */
    g_autoptr(client) api = client_find(err);

    if (!api || !(of_options = tools_offer(api, sandbox, tool_words_given(),
                                           &(struct tool_place){ 0 }, err)))
        return false;
    api = NULL;
    return true;
}

void tools_withdraw_given(void)
{
    g_autoptr(client) api = of_options ? of_options->api : NULL;

    g_clear_pointer(&of_options, tool_offer_free);
}
