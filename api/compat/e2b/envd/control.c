/* Listing processes, and what can be done to one that runs. */
#include "api/compat/e2b/envd/routes.h"
#include "api/compat/e2b/envd/selector.h"

#define LIST_MAX ((size_t)4 << 20)
#define ENTRY_COST 256

static json_t *describe(const PbRunningCommand *command)
{
    g_autoptr(json_t) plain = pb_to_json(command, JSON_PLAIN);
    g_autoptr(json_t) args = command->n_argv ? json_incref(json_object_get(plain, "argv"))
                                             : json_pack("[sss]", "/bin/sh", "-c", command->cmd);
    g_autoptr(json_t) program = json_incref(json_array_get(args, 0));

    json_array_remove(args, 0);
    return json_pack("{sI ss* s{sO sO sO ss*}}", "pid", (json_int_t)command->pid, "tag",
                     *command->tag ? command->tag : NULL, "config", "cmd", program, "args", args,
                     "envs", json_object_get(plain, "env"), "cwd",
                     *command->workdir ? command->workdir : NULL);
}

bool envd_list(struct envd_rpc *call, GError **err)
{
    g_autoptr(stream) pages = envd_open(call->visit, METHOD_LIST_COMMANDS, json_object(), err);
    g_autoptr(json_t) processes = json_array();

    for (size_t size = 0; pages;) {
        g_autoptr(PbListCommandsResponse) page = NULL;

        if (!stream_recv_pb(pages, PB_TYPE(ListCommandsResponse), &page, err))
            return false;
        if (!page)
            return envd_send(call, json_pack("{sO}", "processes", processes), err);
        size +=
            protobuf_c_message_get_packed_size(&page->base) + ENTRY_COST * (page->n_commands + 1);
        if (size > LIST_MAX)
            return fail(err, CODE_RESOURCE_EXHAUSTED,
                        "the commands' arguments are over %zu MiB together; end some of them",
                        LIST_MAX >> 20);
        for (size_t i = 0; i < page->n_commands; i++)
            if (page->commands[i]->detached)
                json_array_append_new(processes, describe(page->commands[i]));
    }
    return false;
}

/*
 * Paddock knows a process that has ended, and E2B does not. Its record may say so only a moment
 * later, but empty input is refused at once. Always false.
 */
static bool explain(const struct envd_rpc *call, const char *name, bool was_input, GError **err)
{
    g_autoptr(GError) refusal = NULL;

    if (error_code(*err) != CODE_FAILED_PRECONDITION)
        return false;
    pb_free(envd_ask(call->visit, METHOD_SEND_INPUT, json_pack("{ss}", "process", name), &refusal));
    if (error_code(refusal) == CODE_FAILED_PRECONDITION)
        return envd_fail_ended(err);
    if (refusal || !was_input)
        return false;
    g_clear_error(err);
    return fail(err, CODE_FAILED_PRECONDITION,
                "the process's stdin is closed; to write to it, start it with stdin set to true");
}

/* Takes the fields, to which it adds the process. */
static bool steer(struct envd_rpc *call, enum method_id method, json_t *fields, GError **err)
{
    g_autoptr(json_t) request = fields;
    g_autofree char *name = envd_process_name(call, call->request, err);

    if (!name)
        return false;
    json_object_set_new(request, "process", json_string(name));
    void *reply = envd_ask(call->visit, method, json_incref(request), err);

    pb_free(reply);
    return reply ? envd_send(call, json_object(), err)
                 : explain(call, name, json_object_get(request, "stdin"), err);
}

static json_t *input_of(const json_t *holder)
{
    const json_t *input = json_object_get(holder, "input");

    return json_pack("{sO*}", "stdin",
                     json_object_get(input, "stdin") ?: json_object_get(input, "pty"));
}

bool envd_send_input(struct envd_rpc *call, GError **err)
{
    return steer(call, METHOD_SEND_INPUT, input_of(call->request), err);
}

bool envd_close_stdin(struct envd_rpc *call, GError **err)
{
    return steer(call, METHOD_SEND_INPUT, json_pack("{sb}", "close_stdin", true), err);
}

bool envd_update(struct envd_rpc *call, GError **err)
{
    return steer(call, METHOD_SEND_INPUT, json_pack("{so*}", "resize", envd_terminal_size(call)),
                 err);
}

bool envd_send_signal(struct envd_rpc *call, GError **err)
{
    const json_t *given = json_object_get(call->request, "signal");
    const char *name = json_string_value(given) ?: "";
    json_int_t number = g_str_equal(name, "SIGNAL_SIGKILL")   ? SIGKILL
                        : g_str_equal(name, "SIGNAL_SIGTERM") ? SIGTERM
                                                              : json_integer_value(given);

    if (number != SIGKILL && number != SIGTERM)
        return fail(err, CODE_INVALID_ARGUMENT, "signal: give SIGNAL_SIGKILL or SIGNAL_SIGTERM");
    return steer(call, METHOD_SIGNAL_PROCESS, json_pack("{sI}", "signal", number), err);
}

static bool await_taken(stream *input, GError **err)
{
    g_autoptr(PbSendInputResponse) taken = stream_expect(input, PB_TYPE(SendInputResponse), err);

    return taken != NULL;
}

static bool pass_on(stream *input, const json_t *data, GError **err)
{
    g_autoptr(json_t) fields = input_of(data);
    g_autoptr(PbSendInputRequest) request = pb_from_json(PB_TYPE(SendInputRequest), fields, err);

    return request && envd_feed(input, request, err) && await_taken(input, err);
}

bool envd_stream_input(struct envd_rpc *call, GError **err)
{
    g_autofree char *name = envd_process_name(call, json_object_get(call->request, "start"), err);
    g_autoptr(stream) input =
        name ? envd_open(call->visit, METHOD_STREAM_INPUT, json_pack("{ss}", "process", name), err)
             : NULL;

    if (!input)
        return false;
    if (!await_taken(input, err))
        return explain(call, name, false, err);
    while (call->request) {
        const json_t *data = json_object_get(call->request, "data");

        if (data && !pass_on(input, data, err))
            return explain(call, name, true, err);
        if (!envd_receive(call, err))
            return false;
    }
    stream_end(input, NULL);
    return envd_await_end(input, err) && envd_send(call, json_object(), err);
}
