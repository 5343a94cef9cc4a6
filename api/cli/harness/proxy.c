/* proxy: one sandbox, driven by JSON lines. Each gets one line back, in order. */
#include "api/cli/base/values.h"
#include "api/cli/files/sync.h"
#include "api/cli/harness/desk.h"
#include "api/cli/options/sandbox.h"
#include "api/harness/arguments.h"

#define INVALID "invalid request: "

static struct {
    char *timeout;
    double timeout_seconds;
    bool destroying;
} proxy;

struct op {
    const char *name;
    struct argument arguments[4];
    bool syncs, changes;
    json_t *(*run)(const struct peer *api, const json_t *request, GError **err);
};

static json_t *ping(const struct peer *api, const json_t *request, GError **err)
{
    return json_pack("{ss}", "op", "pong");
}

static json_t *exec(const struct peer *api, const json_t *request, GError **err)
{
    const json_t *timeout = json_object_get(request, "timeout");
    PbRunRequest command = PB_INIT(RunRequest);

    command.sandbox = api->sandbox;
    command.cmd = argument_text(request, "cmd");
    if (json_is_number(timeout) || proxy.timeout)
        command.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    command.timeout_seconds =
        json_is_number(timeout) ? json_number_value(timeout) : proxy.timeout_seconds;
    g_autoptr(PbRunResponse) ran = peer_call(api, METHOD_RUN, &command, err);
    if (!ran)
        return NULL;
    return json_pack("{ss si sI so so so* so*}", "op", "exec", "exit_code", ran->exit_code,
                     "duration_ms", (json_int_t)ran->duration_ms, "stdout",
                     json_lossy(ran->stdout, strlen(ran->stdout)), "stderr",
                     json_lossy(ran->stderr, strlen(ran->stderr)), "stdout_truncated",
                     ran->stdout_truncated ? json_true() : NULL, "stderr_truncated",
                     ran->stderr_truncated ? json_true() : NULL);
}

static json_t *read_file(const struct peer *api, const json_t *request, GError **err)
{
    PbReadFileRequest asked = PB_INIT(ReadFileRequest);

    asked.sandbox = api->sandbox;
    asked.path = argument_text(request, "path");
    g_autoptr(PbFileContent) file = peer_call(api, METHOD_READ_FILE, &asked, err);
    if (!file)
        return NULL;
    return json_pack(
        "{ss ss so}", "op", "read", "path", asked.path, "content",
        file->content_case == PB_FILE_CONTENT_TEXT
            ? json_lossy(file->text, strlen(file->text))
            : json_lossy((char *)file->data.data, file->content_case ? file->data.len : 0));
}

static json_t *write_file(const struct peer *api, const json_t *request, GError **err)
{
    PbWriteFileRequest asked = PB_INIT(WriteFileRequest);

    asked.sandbox = api->sandbox;
    asked.path = argument_text(request, "path");
    asked.content_case = PB_WRITE_FILE_REQUEST_DATA;
    asked.data = argument_bytes(request, "content");
    g_autoptr(PbFileInfo) written = peer_call(api, METHOD_WRITE_FILE, &asked, err);
    return written ? json_pack("{ss}", "op", "write") : NULL;
}

#define OP                                                                                         \
    {                                                                                              \
        "op", ARGUMENT_TEXT, true                                                                  \
    }
#define PATH                                                                                       \
    {                                                                                              \
        "path", ARGUMENT_TEXT, true                                                                \
    }

static const struct op ops[] = {
    { "ping", { OP }, false, false, ping },
    { "exec",
      { OP, { "cmd", ARGUMENT_TEXT, true }, { "timeout", ARGUMENT_NUMBER } },
      true,
      true,
      exec },
    { "read", { OP, PATH }, true, false, read_file },
    { "write", { OP, PATH, { "content", ARGUMENT_BYTES, true } }, true, true, write_file },
    { "destroy", { OP } },
};

/* Members that an op does not take are dropped, so a harness may add its own. */
static const struct op *read_op(json_t *request, GError **err)
{
    for (const struct op *op = ops; op < ops + G_N_ELEMENTS(ops); op++) {
        if (!g_str_equal(op->name, argument_text(request, "op")))
            continue;
        g_autoptr(json_t) known = json_object();
        for (const struct argument *row = op->arguments; row->name; row++)
            json_object_set(known, row->name, json_object_get(request, row->name));
        return arguments_check(op->arguments, known, err) ? op : NULL;
    }
    fail(err, CODE_INVALID_ARGUMENT,
         "give an object whose op is ping, exec, read, write or destroy");
    return NULL;
}

static json_t *run_op(const struct op *op, stall *where, const json_t *request, GString *notes,
                      GError **err)
{
    g_autofree char *sandbox = stall_enter(where, notes, err);
    struct peer api = *stall_api(where);
    g_autoptr(GError) error = NULL;

    if (!sandbox || (op->syncs && !stall_sync(where, true, notes, err)))
        return NULL;
    api.sandbox = sandbox;
    json_t *reply = op->run(&api, request, err);
    /* A failure here must not cost the harness the command's result. */
    if (reply && op->changes && !stall_sync(where, false, notes, &error))
        json_object_set_new(reply, "warning", json_lossy(error->message, strlen(error->message)));
    return reply;
}

static bool write_error(const char *prefix, const GError *error, GError **err)
{
    g_autofree char *message = g_strconcat(prefix, error ? error->message : "it failed", NULL);
    g_autoptr(json_t) reply =
        json_pack("{ss so}", "op", "error", "message", json_lossy(message, strlen(message)));

    return desk_write(reply, err);
}

static bool serve(stall *where, json_t *request, const GError *problem, bool *last, GError **err)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    const struct op *op = request ? read_op(request, &error) : NULL;

    if (!op)
        return write_error(INVALID, problem ?: error, err);
    if (!op->run)
        return *last = proxy.destroying = true;
    g_autoptr(json_t) reply = run_op(op, where, request, notes, &error);
    desk_say(notes);
    return fiber_check(err) && (reply ? desk_write(reply, err) : write_error("", error, err));
}

static bool begin(stall *where, GError **err)
{
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autofree char *sandbox = stall_enter(where, notes, err);
    bool ok = sandbox && stall_sync(where, true, g_string_truncate(notes, 0), err);

    desk_say(notes);
    if (ok)
        say("sandbox %s is ready", sandbox);
    return ok;
}

static bool left(const GError *failure, GError **err)
{
    g_autoptr(json_t) reply = json_pack("{ss}", "op", "destroy");

    return !proxy.destroying || (failure ? write_error("", failure, err) : desk_write(reply, err));
}

static bool run(struct invocation *call, GError **err)
{
    return parse_seconds("--timeout", proxy.timeout, &proxy.timeout_seconds, err) &&
           desk_run(&(struct desk){ "proxy-", begin, serve, .left = left }, call, err);
}

static const GOptionEntry options[] = {
    OPTION_TEXT("timeout", &proxy.timeout, "SECONDS", "For an exec that gives none; 0: never (60)"),
    { 0 },
};

const struct command proxy_command = {
    .name = "proxy",
    .summary = "Drive one fresh sandbox with JSON lines on stdin and stdout",
    .usage = "[OPTIONS]",
    .example = "echo '{\"op\": \"exec\", \"cmd\": \"ls\"}' | paddock proxy --workspace .",
    .options = { options, workspace_options, settings_options, network_options, profile_options,
                 environment_options, timer_options, label_options, wait_options },
    .run = run,
};
