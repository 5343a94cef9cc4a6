/* wait, cancel, signal and input. */
#include "api/cli/base/stdio.h"
#include "api/cli/base/values.h"
#include "api/cli/logins/keeper.h"
#include "api/cli/processes/processes.h"

/* Well within the time that a call may take. */
#define WAIT_STEP_SECONDS 60.0
#define INPUT_CHUNK ((size_t)256 << 10)
#define SIGNAL_MAX 64

static char *timeout;
static gboolean close_after;

static const GOptionEntry wait_timeout_options[] = {
    OPTION_TEXT("timeout", &timeout, "SECONDS", "Give up after this, and leave it running"),
    { 0 },
};

static const GOptionEntry input_options[] = {
    OPTION_FLAG("close", &close_after, "Then close the process's stdin"),
    { 0 },
};

/* Gives the process as it was last seen. A restart of its node does not end the wait. */
static PbProcess *await_end(client *api, char *id, double seconds, GError **err)
{
    PbGetProcessRequest first = PB_INIT(GetProcessRequest);
    PbWaitProcessRequest request = PB_INIT(WaitProcessRequest);
    int64_t until = seconds > 0 ? now_ms() + (int64_t)MIN(seconds * 1000, 1e15) : NO_DEADLINE;

    first.process = request.process = id;
    g_autoptr(PbProcess) seen = client_call(api, METHOD_GET_PROCESS, &first, err);
    if (seen && !seen->ended_at)
        logins_keep_for(seen->sandbox_id);
    for (int64_t left; seen && !seen->ended_at && (left = until - now_ms()) > 0;) {
        g_autoptr(GError) error = NULL;

        request.timeout_seconds = MIN((double)left / 1000, WAIT_STEP_SECONDS);
        PbProcess *later = client_call(api, METHOD_WAIT_PROCESS, &request, &error);
        if (later) {
            pb_free(seen);
            seen = later;
        } else if (error_may_pass(error) ? !pause_to_retry(err) : !fail_with(err, error)) {
            return NULL;
        }
    }
    return g_steal_pointer(&seen);
}

static bool wait_for(struct invocation *call, GError **err)
{
    char *id = process_operand(call, err);
    double seconds = 0;
    g_autoptr(client) api =
        id && parse_seconds("--timeout", timeout, &seconds, err) ? client_find(err) : NULL;
    g_autoptr(PbProcess) process = api ? await_end(api, id, seconds, err) : NULL;

    if (!process)
        return false;
    if (!process->ended_at)
        say("the process is still running after %g s; wait again, or cancel it", seconds);
    call->status = process->ended_at ? process->exit_code : EXIT_TIMEOUT;
    say_how_it_ended(process);
    print_one(call->json, &process_view, process);
    return true;
}

static bool cancel(struct invocation *call, GError **err)
{
    PbCancelProcessRequest request = PB_INIT(CancelProcessRequest);

    if (!(request.process = process_operand(call, err)))
        return false;
    g_autoptr(PbProcess) process = client_call_once(METHOD_CANCEL_PROCESS, &request, err);
    if (!process)
        return false;
    if (!process->ended_at)
        say("the process is being cancelled, but has not ended yet; see `paddock wait`");
    print_one(call->json, &process_view, process);
    return true;
}

static bool read_signal(const char *text, uint32_t *number, GError **err)
{
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    guint64 given = 0;

    g_ascii_string_to_unsigned(text, 10, 1, SIGNAL_MAX, &given, NULL);
    for (*number = 1; *number <= SIGNAL_MAX; ++*number) {
        const char *known = sigabbrev_np((int)*number);

        if (*number == given || (known && g_ascii_strcasecmp(name, known) == 0))
            return true;
    }
    return fail(err, CODE_INVALID_ARGUMENT,
                "\"%s\" is not a signal; give a name such as INT, or a number up to %d", text,
                SIGNAL_MAX);
}

static bool send_signal(struct invocation *call, GError **err)
{
    PbSignalProcessRequest request = PB_INIT(SignalProcessRequest);

    if (!(request.process = process_operand(call, err)) ||
        !read_signal(call->second ?: "TERM", &request.signal, err))
        return false;
    g_autoptr(PbSignalProcessResponse) reply =
        client_call_once(METHOD_SIGNAL_PROCESS, &request, err);
    if (reply && call->json)
        print_json(json_pack("{sssi}", "process", request.process, "signal", request.signal));
    return reply != NULL;
}

static bool input(struct invocation *call, GError **err)
{
    PbSendInputRequest request = PB_INIT(SendInputRequest);
    g_autofree uint8_t *buffer = request.stdin.data = g_malloc(INPUT_CHUNK);
    g_autoptr(client) api =
        (request.process = process_operand(call, err)) ? client_find(err) : NULL;
    g_autoptr(stream) feed = api ? client_open(api, METHOD_STREAM_INPUT, err) : NULL;
    json_int_t total = 0;

    /* The empty first message finds a wrong id before any input is used up. */
    if (!feed || !input_exchange(feed, &request, err))
        return false;
    do {
        request.stdin.len = INPUT_CHUNK;
        if (!stdio_read(buffer, &request.stdin.len, err))
            return false;
        request.close_stdin = close_after && !request.stdin.len;
        if ((request.stdin.len || close_after) && !input_exchange(feed, &request, err))
            return false;
        total += (json_int_t)request.stdin.len;
    } while (request.stdin.len);
    if (call->json)
        print_json(json_pack("{sssI}", "process", request.process, "bytes", total));
    return true;
}

const struct command wait_command = {
    .name = "wait",
    .summary = "Wait for a process to end, say how it did, and exit with its status",
    .usage = "PROCESS [--timeout SECONDS]",
    .example = "paddock wait \"$(paddock run --detach --cmd 'make test')\"",
    .options = { wait_timeout_options },
    .takes_operand = true,
    .operand_kind = "PROCESS",
    .run = wait_for,
};

const struct command cancel_command = {
    .name = "cancel",
    .summary = "End a process and all that it started",
    .usage = "PROCESS",
    .example = "paddock cancel pr-5f0c41d2a79be3016c48d2f7",
    .takes_operand = true,
    .operand_kind = "PROCESS",
    .run = cancel,
};

const struct command signal_command = {
    .name = "signal",
    .summary = "Send a signal, by default TERM, to a process's group",
    .usage = "PROCESS [SIGNAL]",
    .example = "paddock signal pr-5f0c41d2a79be3016c48d2f7 HUP",
    .takes_operand = true,
    .takes_second = true,
    .operand_kind = "PROCESS",
    .run = send_signal,
};

const struct command input_command = {
    .name = "input",
    .summary = "Copy stdin to a process that was started with --keep-stdin",
    .usage = "PROCESS [--close]",
    .example = "echo yes | paddock input pr-5f0c41d2a79be3016c48d2f7",
    .options = { input_options },
    .takes_operand = true,
    .operand_kind = "PROCESS",
    .run = input,
};
