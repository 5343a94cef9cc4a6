#include "api/cli/harness/desk.h"

#include <unistd.h>

#include "api/cli/base/signals.h"
#include "api/cli/base/stdio.h"
#include "api/cli/files/sync.h"
#include "api/cli/logins/keeper.h"
#include "api/cli/options/sandbox.h"
#include "api/cli/templates/making.h"
#include "common/base/random.h"

#define CHUNK ((size_t)256 << 10)
/* What a request adds to a line's content must fit in a message too. */
#define LINE_MAX_BYTES (MESSAGE_MAX - ((size_t)1 << 20))
#define LEAVING_MS 600000

static struct {
    fiber *main;
    int signal;
    struct fiber_lock output;
    bool used;
} desk_state;

static void on_signal(uv_signal_t *handle, int number)
{
    /* A second one ends the process at once. */
    signals_release();
    desk_state.signal = number;
    fiber_cancel(desk_state.main);
}

bool desk_write(const json_t *reply, GError **err)
{
    g_autoptr(GString) line = json_line(reply);

    if (!fiber_lock(&desk_state.output, err))
        return false;
    bool ok = stdio_write(STDOUT_FILENO, line->str, line->len, err);
    fiber_unlock(&desk_state.output);
    return ok;
}

void desk_say(const GString *notes)
{
    g_auto(GStrv) lines = g_strsplit(notes->str, "\n", -1);

    for (char **line = lines; *line; line++)
        if (**line)
            say("%s", *line);
}

static bool serve_line(const struct desk *desk, stall *where, const GString *line, bool *last,
                       GError **err)
{
    g_autoptr(GBytes) text = g_bytes_new_static(line->str, line->len);
    g_autoptr(GError) problem = NULL;
    g_autoptr(json_t) request = NULL;

    if (line->len > LINE_MAX_BYTES)
        fail(&problem, CODE_RESOURCE_EXHAUSTED, "the line is over %zu MiB; send less at a time",
             LINE_MAX_BYTES >> 20);
    else if (strspn(line->str, " \t\r\n") == line->len)
        return true;
    else
        request = json_from_text(text, &problem);
    return desk->serve(where, request, problem, last, err);
}

static bool serve_lines(const struct desk *desk, stall *where, GError **err)
{
    g_autoptr(GString) line = g_string_new(NULL);
    g_autofree char *chunk = g_malloc(CHUNK);
    bool last = false;

    while (!last) {
        size_t size = CHUNK;

        if (!stdio_read(chunk, &size, err))
            return false;
        if (!size)
            return serve_line(desk, where, line, &last, err);
        for (const char *at = chunk, *end = chunk + size; at < end && !last;) {
            const char *newline = memchr(at, '\n', end - at);

            if (line->len <= LINE_MAX_BYTES)
                g_string_append_len(line, at, (newline ?: end) - at);
            if (!newline)
                break;
            if (!serve_line(desk, where, line, &last, err))
                return false;
            g_string_truncate(line, 0);
            at = newline + 1;
        }
    }
    return true;
}

/* The cluster is looked for when it is needed, so a harness may start before it is up. */
static stream *open_call(void *arg, enum method_id method, GError **err)
{
    client **api = arg;

    if (!*api && !(*api = client_find(err)))
        return NULL;
    stream *call = client_open(*api, method, err);
    desk_state.used |= call != NULL;
    return call;
}

/* With the progress of a template's build on stderr. An earlier call has found the cluster. */
static PbSandbox *create(void *arg, const PbCreateSandboxRequest *wanted, GError **err)
{
    client *api = *(client **)arg;

    client_allow_wait(api, wanted->wait_seconds);
    return making_create(api, wanted, err);
}

static stall *read_stall(const struct desk *desk, struct invocation *call, client **api,
                         GError **err)
{
    PbCreateSandboxRequest request = PB_INIT(CreateSandboxRequest);
    g_autoptr(recipe) wanted = recipe_from_options(err);
    g_autofree char *made_up = random_id(desk->prefix, 8);
    char *given = NULL;

    if (!wanted || !read_target(call, &given, err) || !read_wait(&request.wait_seconds, err) ||
        !workspace_read_option(&request.manifests, &request.n_manifests, err))
        return NULL;
    RECIPE_LEND(&request, wanted);
    request.name = given ?: made_up;
    logins_keep_for(given);
    return stall_new(
        &(struct stall_plan){ { open_call, api }, &request, !given, workspace_given(), create });
}

static bool leave(const struct desk *desk, stall *where, GError **err)
{
    g_auto(fiber_scope) shield = fiber_shield(LEAVING_MS);
    g_autoptr(GString) notes = g_string_new(NULL);
    g_autoptr(GError) failure = NULL;

    if (desk_state.used)
        stall_leave(where, notes, &failure);
    desk_say(notes);
    return (!desk->left || desk->left(failure, err)) && (!failure || fail_with(err, failure));
}

bool desk_run(const struct desk *desk, struct invocation *call, GError **err)
{
    g_autoptr(client) api = NULL;
    g_autoptr(stall) where = read_stall(desk, call, &api, err);
    g_autoptr(GError) error = NULL;

    if (!where)
        return false;
    desk_state.main = fiber_current();
    signals_catch(on_signal);
    if (!desk->begin || desk->begin(where, &error))
        serve_lines(desk, where, &error);
    if (desk->drain)
        desk->drain();
    if (desk_state.signal) {
        g_clear_error(&error);
        call->status = EXIT_SIGNAL(desk_state.signal);
    }
    bool left = leave(desk, where, error ? NULL : err);
    signals_release();
    return error ? fail_with(err, error) : left;
}
