/* logs: a process's stdout and stderr, each to its own. */
#include <inttypes.h>
#include <unistd.h>

#include "api/cli/base/stdio.h"
#include "api/cli/base/values.h"
#include "api/cli/processes/processes.h"

static struct {
    gboolean follow;
    char *tail, *offset;
} given;

static const GOptionEntry options[] = {
    { "follow", 'f', 0, G_OPTION_ARG_NONE, &given.follow, "Go on until the process ends" },
    OPTION_TEXT("tail", &given.tail, "LINES", "Start this many lines before the end"),
    OPTION_TEXT("offset", &given.offset, "BYTES",
                "Start after this much of stdout and stderr together"),
    { 0 },
};

static void expect_offset(uint64_t expected, uint64_t found)
{
    if (found > expected)
        say("the log was cut: bytes %" PRIu64 " to %" PRIu64 " are no longer kept", expected,
            found);
}

static bool show(const PbLogEvent *event, void *arg, GError **err)
{
    uint64_t *next = arg;

    if (event->event_case == PB_LOG_EVENT_OPENED) {
        *next = event->opened->offset;
        expect_offset(given.tail || given.offset ? *next : 0, *next);
    }
    if (event->event_case == PB_LOG_EVENT_ENDED && given.follow)
        say_how_it_ended(event->ended);
    if (event->event_case != PB_LOG_EVENT_CHUNK)
        return true;
    const PbLogChunk *chunk = event->chunk;

    expect_offset(*next, chunk->offset);
    *next = chunk->offset + chunk->data.len;
    return stdio_write(chunk->fd == 1 ? STDOUT_FILENO : STDERR_FILENO, chunk->data.data,
                       chunk->data.len, err);
}

static bool show_json(const PbLogEvent *event, void *unused, GError **err)
{
    print_message_line(event);
    return print_flush(err);
}

static bool read_start(PbReadLogsRequest *request, GError **err)
{
    uint64_t lines = 0;

    if (given.tail && given.offset)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "both --tail and --offset say where to start; use one of them");
    if (!parse_count("--offset", given.offset, 0, INT64_MAX, &request->offset, err) ||
        !parse_count("--tail", given.tail, 0, UINT32_MAX, &lines, err))
        return false;
    if (given.offset)
        request->start_case = PB_READ_LOGS_REQUEST_OFFSET;
    if (given.tail) {
        request->start_case = PB_READ_LOGS_REQUEST_TAIL_LINES;
        request->tail_lines = lines;
    }
    return true;
}

static bool logs(struct invocation *call, GError **err)
{
    PbReadLogsRequest request = PB_INIT(ReadLogsRequest);

    request.follow = given.follow;
    if (!(request.process = process_operand(call, err)) || !read_start(&request, err))
        return false;
    g_autoptr(client) api = client_find(err);
    return api && log_read(api, &request, call->json ? show_json : show, &(uint64_t){ 0 }, err);
}

const struct command logs_command = {
    .name = "logs",
    .summary = "Print a process's output",
    .usage = "PROCESS [--follow] [--tail LINES | --offset BYTES]",
    .example = "paddock logs --follow \"$(paddock run --detach --cmd 'make test')\"",
    .options = { options },
    .takes_operand = true,
    .operand_kind = "PROCESS",
    .run = logs,
};
