#include "api/cli/processes/processes.h"

#include "api/cli/logins/keeper.h"
#include "api/cli/views/describe.h"
#include "common/base/process_id.h"

#define COMMAND_SHOWN_MAX 60

static const char *describe_status(const PbProcess *process)
{
    if (process->state == PB_PROCESS_STATE_RUNNING)
        return "running";
    if (process->reason == PB_END_REASON_EXIT)
        return cell("exit %d", process->exit_code);
    if (process->reason == PB_END_REASON_SIGNAL)
        return cell("signal %d", process->exit_code - EXIT_SIGNAL_BASE);
    return describe_word(PB_TYPE(EndReason), process->reason);
}

static void add_row(table *rows, const void *message)
{
    const PbProcess *process = message;
    g_autofree char *started = describe_time(process->started_at, "-");
    g_autofree char *size = g_format_size_full(process->output_bytes, G_FORMAT_SIZE_IEC_UNITS);
    long length = g_utf8_strlen(process->command, -1);
    g_autofree char *command =
        g_utf8_substring(process->command, 0, MIN(length, COMMAND_SHOWN_MAX));

    table_add(rows, process->id,
              *process->sandbox_name ? process->sandbox_name : process->sandbox_id,
              describe_status(process), started,
              cell("%s%s", size, process->output_truncated ? ", cut" : ""),
              cell("%s%s%s%s", process->language, *process->language ? ": " : "", command,
                   length > COMMAND_SHOWN_MAX ? "..." : ""),
              NULL);
}

const struct view process_view = { "PROCESS SANDBOX STATUS STARTED OUTPUT COMMAND", add_row };

char *process_operand(const struct invocation *call, GError **err)
{
    uint64_t tag;
    char *name = (char *)call->operand ?: "";

    return strpbrk(name, PROCESS_SEPARATORS) || process_id_read(name, &tag, err) ? name : NULL;
}

void say_why_cut_short(PbEndReason reason)
{
    if (reason == PB_END_REASON_OUT_OF_MEMORY)
        say("the command ran out of memory; use a sandbox with more --memory");
    else if (reason == PB_END_REASON_CANCELLED)
        say("the command was cancelled");
    else if (reason == PB_END_REASON_LOST)
        say("the command was lost: its sandbox stopped or was destroyed first");
}

void say_how_it_ended(const PbProcess *ended)
{
    if (ended->reason == PB_END_REASON_TIMEOUT)
        say("the command timed out after %g s", ended->timeout_seconds);
    say_why_cut_short(ended->reason);
}

void say_last_output(GError *error)
{
    char *mark = strstr(error->message, LAST_OUTPUT);

    if (!mark)
        return;
    g_auto(GStrv) lines = g_strsplit_set(mark + strlen(LAST_OUTPUT), "\r\n", -1);
    for (char **line = lines; *line; line++)
        if (**line)
            say_line("  %s", g_strdelimit(*line, "\t", ' '));
    *mark = '\0';
}

struct reading {
    client *api;
    PbReadLogsRequest *request;
    log_event_fn on_event;
    void *arg;
    bool live, was_live;
};

static void note_place(struct reading *self, const PbLogEvent *event)
{
    if (event->event_case == PB_LOG_EVENT_OPENED && event->opened->process &&
        !event->opened->process->ended_at && self->request->follow)
        logins_keep_for(event->opened->process->sandbox_id);
    self->live = self->was_live = true;
    self->request->start_case = PB_READ_LOGS_REQUEST_OFFSET;
    if (event->event_case == PB_LOG_EVENT_OPENED)
        self->request->offset = event->opened->offset;
    if (event->event_case == PB_LOG_EVENT_CHUNK)
        self->request->offset = event->chunk->offset + event->chunk->data.len;
}

static bool read_once(struct reading *self, GError **err)
{
    g_autoptr(stream) call = client_ask(self->api, METHOD_READ_LOGS, self->request, err);

    if (!call)
        return false;
    for (;;) {
        g_autoptr(PbLogEvent) event = NULL;

        if (!stream_recv_pb(call, PB_TYPE(LogEvent), &event, err))
            return false;
        if (!event)
            return true;
        bool repeated = self->was_live && event->event_case == PB_LOG_EVENT_OPENED;
        if (!repeated && !self->on_event(event, self->arg, err))
            return false;
        if (event->event_case == PB_LOG_EVENT_ENDED)
            return true;
        note_place(self, event);
    }
}

bool log_read(client *api, PbReadLogsRequest *request, log_event_fn on_event, void *arg,
              GError **err)
{
    struct reading self = { api, request, on_event, arg };

    do {
        g_autoptr(GError) error = NULL;

        if (read_once(&self, &error))
            return true;
        if (!self.was_live || !request->follow || !error_may_pass(error))
            return fail_with(err, error);
        if (self.live)
            say("trying to resume: %s", error->message);
        self.live = false;
    } while (pause_to_retry(err));
    return false;
}

bool input_exchange(stream *feed, const PbSendInputRequest *request, GError **err)
{
    stream_send_pb(feed, request, NULL);
    g_autoptr(PbSendInputResponse) reply = stream_expect(feed, PB_TYPE(SendInputResponse), err);

    return reply != NULL;
}
