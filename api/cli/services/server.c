#include "api/cli/services/server.h"

#include "api/cli/base/pairs.h"

#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 500
#define PROBE_SECONDS 60
#define FETCH_SECONDS (6 * 3600)
#define LAST_LINES 10
#define SHOWN_MAX 4096

#define SCRIPT(text) ((char *[]){ "/bin/sh", "-ec", (char *)(text), "sh", NULL })

bool service_fetches(const service *self)
{
    return self->kind && self->models && *self->models;
}

static PbRunRequest request_for(const struct server *self, char **argv)
{
    const service *wanted = self->service;
    PbRunRequest request = PB_INIT(RunRequest);

    request.sandbox = self->sandbox;
    request.user = (char *)((wanted->kind ? wanted->kind->user : wanted->user) ?: "");
    WORDS_LEND(&request, argv, argv);
    return request;
}

static PbRunResponse *run(const struct server *self, char **argv, double seconds, GError **err)
{
    PbRunRequest request = request_for(self, argv);

    request.timeout_case = PB_RUN_REQUEST_TIMEOUT_SECONDS;
    request.timeout_seconds = seconds;
    return client_call_paced(self->api, METHOD_RUN, &request, err);
}

static const char *last_line(char *text)
{
    g_strchomp(text);
    return cell("%.200s", strrchr(text, '\n') ? strrchr(text, '\n') + 1 : text);
}

char *server_version(const struct server *self, GError **err)
{
    g_autoptr(PbRunResponse) reply =
        run(self, SCRIPT(self->service->kind->version), PROBE_SECONDS, err);
    char *version = reply && !reply->exit_code ? service_version_find(reply->stdout) : NULL;

    if (reply && !version)
        fail(err, CODE_FAILED_PRECONDITION, "its template cannot say which %s it has: %s",
             self->service->kind->name, last_line(reply->stderr));
    return version;
}

static void say_last_lines(const struct server *self, char *process)
{
    g_autoptr(GString) text = g_string_new(NULL);
    PbReadLogsRequest request = PB_INIT(ReadLogsRequest);

    request.process = process;
    request.start_case = PB_READ_LOGS_REQUEST_TAIL_LINES;
    request.tail_lines = LAST_LINES;
    g_autoptr(stream) call = client_ask(self->api, METHOD_READ_LOGS, &request, NULL);
    if (!call)
        return;
    for (PbLogEvent *event; (event = stream_expect(call, PB_TYPE(LogEvent), NULL));
         pb_free(event)) {
        if (event->event_case == PB_LOG_EVENT_CHUNK)
            g_string_append_len(text, (char *)event->chunk->data.data,
                                (ssize_t)event->chunk->data.len);
        if (text->len > SHOWN_MAX)
            g_string_erase(text, 0, (ssize_t)(text->len - SHOWN_MAX));
    }
    g_auto(GStrv) lines = g_strsplit_set(text->str, "\r\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            say_line("%s: %s", self->service->name, *line);
}

/* With a terminal, so that a server which nobody uses lets its sandbox fall idle. */
static char *spawn(const struct server *self, char **argv, GError **err)
{
    PbRunRequest request = request_for(self, argv);
    PbTerminalSize size = PB_INIT(TerminalSize);

    size.rows = 24;
    size.columns = 200;
    request.terminal = &size;
    request.detach = true;
    g_autoptr(PbRunResponse) reply = client_call_paced(self->api, METHOD_RUN, &request, err);
    return reply ? g_strdup(reply->process) : NULL;
}

static PbProcess *await_end(const struct server *self, char *process, double seconds, GError **err)
{
    PbWaitProcessRequest request = PB_INIT(WaitProcessRequest);

    request.process = process;
    request.timeout_seconds = seconds;
    return client_call_paced(self->api, METHOD_WAIT_PROCESS, &request, err);
}

static bool is_listening(const struct server *self)
{
    g_autoptr(stream) call = client_open(self->api, METHOD_CONNECT_PORT, NULL);
    PbPortData first = PB_INIT(PortData);

    first.sandbox = self->sandbox;
    first.port = self->service->port;
    g_autoptr(PbPortData) reply = call && stream_send_pb(call, &first, NULL)
                                      ? stream_expect(call, PB_TYPE(PortData), NULL)
                                      : NULL;
    return reply != NULL;
}

/* Sets *lack to why it is not ready, or to NULL. */
static bool probe(const struct server *self, int64_t until_ms, const char **lack, GError **err)
{
    const service *wanted = self->service;
    const char *ready = wanted->kind ? wanted->kind->ready : wanted->ready;

    *lack = is_listening(self) ? NULL : "nothing listens on its port, at localhost";
    if (*lack || !ready)
        return true;
    double left = (double)(until_ms - now_ms()) / 1000;
    g_autoptr(PbRunResponse) reply = run(self, SCRIPT(ready), CLAMP(left, 1, PROBE_SECONDS), err);
    if (reply && reply->exit_code)
        *lack = cell("its `ready` command gives status %d%s%s", reply->exit_code,
                     *reply->stderr ? ": " : "", last_line(reply->stderr));
    return reply != NULL;
}

static bool await_ready(const struct server *self, char *process, GError **err)
{
    uint32_t most = self->service->timeout_seconds;
    int64_t until_ms = most ? now_ms() + (int64_t)most * 1000 : NO_DEADLINE;
    const char *lack = NULL;

    for (int pause = FIRST_PAUSE_MS;; pause = MIN(2 * pause, LONGEST_PAUSE_MS)) {
        g_autoptr(PbProcess) now = await_end(self, process, pause / 1000.0, err);

        /* One that has put itself in the background has ended well. */
        if (now && now->ended_at && now->exit_code)
            return fail(err, CODE_FAILED_PRECONDITION,
                        "its server ended with status %d before it was ready", now->exit_code);
        if (!now || (now->ended_at && !fiber_sleep(pause, err)) ||
            !probe(self, until_ms, &lack, err))
            return false;
        if (!lack)
            return true;
        if (now_ms() >= until_ms)
            return fail(
                err, CODE_DEADLINE_EXCEEDED,
                "it is not ready after %u s, as %s; if it is only slow, raise its `timeout`", most,
                lack);
    }
}

static bool fetch_models(const struct server *self, GError **err)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *names = g_strjoinv(", ", self->service->models);
    PbSetNetworkRequest shut = PB_INIT(SetNetworkRequest);
    PbNetworkPolicy none = PB_INIT(NetworkPolicy);

    g_strv_builder_addv(words, (const char **)SCRIPT(self->service->kind->fetch));
    g_strv_builder_addv(words, (const char **)self->service->models);
    g_auto(GStrv) argv = g_strv_builder_end(words);

    say("%s is fetching %s", self->service->name, names);
    client_allow_wait(self->api, FETCH_SECONDS);
    g_autoptr(PbRunResponse) reply = run(self, argv, FETCH_SECONDS, err);
    if (!reply)
        return false;
    if (reply->exit_code)
        return fail(err, CODE_FAILED_PRECONDITION, "its models could not be fetched: %s",
                    last_line(reply->stderr));
    /* Or the agent could have it send anything there. */
    none.mode = PB_NETWORK_MODE_NONE;
    shut.sandbox = self->sandbox;
    shut.policy = &none;
    g_autoptr(PbNetwork) left = client_call_paced(self->api, METHOD_SET_NETWORK, &shut, err);
    return left != NULL;
}

bool server_start(const struct server *self, GError **err)
{
    const service *wanted = self->service;
    g_autofree char *process =
        spawn(self, wanted->kind ? SCRIPT(wanted->kind->serve) : wanted->command, err);

    if (!process)
        return false;
    if (await_ready(self, process, err))
        return !service_fetches(wanted) || fetch_models(self, err);
    say_last_lines(self, process);
    return false;
}
