#include "api/cli/processes/terminal.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "api/cli/base/signals.h"
#include "api/cli/base/stdio.h"
#include "api/cli/processes/processes.h"

#define ESCAPE_KEY 0x1d /* Ctrl-] */
#define KEYS_AT_ONCE 4096
/* Reading goes on while the process takes nothing, so that the user can still detach. */
#define UNSENT_MAX ((size_t)1 << 20)
#define REDRAW_MS 50

/* What a full-screen program may have set: its screen, cursor, colours, keys, mouse and pasting. */
static const char plain_modes[] = "\0337\033[?1047l\033[r\0338\033[?25h\033[0m\033[?1l\033>"
                                  "\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?2004l\r\n";

/* A process has one terminal, so it attaches once. */
static struct {
    client *api;
    char *id;
    PbProcess *process; /* once its log is open */
    GByteArray *unsent;
    bool escaped, input_ended, resized, redraw, left;
    struct waitq changed;
    fiber *viewer;
    GError *failure;
    uv_signal_t resizes;
} tty;

PbTerminalSize terminal_size(void)
{
    PbTerminalSize size = PB_INIT(TerminalSize);
    struct winsize window = { 0 };

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) < 0)
        ioctl(STDIN_FILENO, TIOCGWINSZ, &window);
    size.rows = window.ws_row ?: 24;
    size.columns = window.ws_col ?: 80;
    return size;
}

static void leave(void)
{
    tty.left = true;
    if (tty.viewer)
        fiber_cancel(tty.viewer);
}

static void on_signal(uv_signal_t *handle, int number)
{
    leave();
}

static void on_resize(uv_signal_t *handle, int number)
{
    tty.resized = true;
    waitq_wake(&tty.changed);
}

static void take_key(uint8_t key)
{
    bool escaped = tty.escaped;

    tty.escaped = !escaped && key == ESCAPE_KEY;
    if (escaped && key == 'd') {
        leave();
        return;
    }
    if (escaped && key != ESCAPE_KEY)
        g_byte_array_append(tty.unsent, &(uint8_t){ ESCAPE_KEY }, 1);
    if (!tty.escaped)
        g_byte_array_append(tty.unsent, &key, 1);
}

static void read_keys(void *unused)
{
    bool typed = isatty(STDIN_FILENO);
    uint8_t keys[KEYS_AT_ONCE];
    size_t size = sizeof keys;

    for (; stdio_read(keys, &size, NULL) && size; size = sizeof keys) {
        for (size_t i = 0; typed && i < size; i++)
            take_key(keys[i]);
        if (!typed)
            g_byte_array_append(tty.unsent, keys, size);
        waitq_wake(&tty.changed);
        while (tty.unsent->len > UNSENT_MAX)
            if (!waitq_wait(&tty.changed, NULL))
                return;
    }
    /* A terminal that has gone must not type Ctrl-D into the shell. */
    if (typed && fiber_check(NULL))
        leave();
    tty.input_ended = !typed;
    waitq_wake(&tty.changed);
}

/* A program redraws when its size changes, and only then. */
static bool send_size(stream *feed, PbSendInputRequest request, GError **err)
{
    PbTerminalSize size = terminal_size();

    tty.resized = false;
    request.resize = &size;
    if (tty.redraw) {
        tty.redraw = false;
        size.rows++;
        if (!input_exchange(feed, &request, err) || !fiber_sleep(REDRAW_MS, err))
            return false;
        size = terminal_size();
    }
    return input_exchange(feed, &request, err);
}

/* Keys that may have arrived are never sent twice. */
static bool send_keys(stream *feed, PbSendInputRequest request, GError **err)
{
    g_autoptr(GByteArray) keys = tty.unsent;

    tty.unsent = g_byte_array_new();
    waitq_wake(&tty.changed);
    request.stdin = (ProtobufCBinaryData){ keys->len, keys->data };
    request.close_stdin = tty.input_ended;
    tty.input_ended = false;
    return input_exchange(feed, &request, err);
}

/* It ends only by failing. */
static void feed_once(GError **err)
{
    g_autoptr(stream) feed = client_open(tty.api, METHOD_STREAM_INPUT, err);
    PbSendInputRequest request = PB_INIT(SendInputRequest);

    request.process = tty.id;
    tty.resized = true;
    for (bool ok = feed != NULL; ok;)
        if (tty.resized)
            ok = send_size(feed, request, err);
        else if (tty.unsent->len || tty.input_ended)
            ok = send_keys(feed, request, err);
        else
            ok = waitq_wait(&tty.changed, err);
}

static void keep_feeding(void *unused)
{
    g_autoptr(GError) error = NULL;

    do {
        g_clear_error(&error);
        feed_once(&error);
    } while (error_may_pass(error) && pause_to_retry(NULL));
    /* If the process has ended, its log is about to say so. */
    if (fiber_check(NULL) && error_code(error) != CODE_FAILED_PRECONDITION && tty.viewer) {
        tty.failure = g_steal_pointer(&error);
        fiber_cancel(tty.viewer);
    }
}

static bool show(const PbLogEvent *event, void *unused, GError **err)
{
    if (event->event_case == PB_LOG_EVENT_CHUNK)
        return stdio_write(STDOUT_FILENO, event->chunk->data.data, event->chunk->data.len, err);
    pb_free(tty.process);
    tty.process =
        pb_copy(event->event_case == PB_LOG_EVENT_OPENED ? event->opened->process : event->ended);
    return tty.process->terminal ||
           fail(err, CODE_FAILED_PRECONDITION,
                "%s has no terminal; use `paddock logs --follow` and `paddock input`", tty.id);
}

static void view(void *request)
{
    g_autoptr(GError) error = NULL;

    if (!log_read(tty.api, request, show, NULL, &error) && !tty.left && !tty.failure)
        tty.failure = g_steal_pointer(&error);
    tty.viewer = NULL;
}

static void converse(PbReadLogsRequest *request)
{
    fiber *viewer = tty.viewer = fiber_spawn(view, request);
    g_autoptr(fiber) keys = fiber_spawn(read_keys, NULL);
    g_autoptr(fiber) feeder = fiber_spawn(keep_feeding, NULL);

    uv_signal_init(loop_get(), &tty.resizes);
    uv_signal_start(&tty.resizes, on_resize, SIGWINCH);
    signals_catch(on_signal);
    fiber_join(viewer);
    signals_release();
    uv_signal_stop(&tty.resizes);
}

PbProcess *terminal_attach(client *api, char *process, bool again, GError **err)
{
    PbReadLogsRequest request = PB_INIT(ReadLogsRequest);
    struct termios cooked;
    bool is_terminal = tcgetattr(STDIN_FILENO, &cooked) == 0;

    tty.api = api;
    tty.id = request.process = process;
    tty.unsent = g_byte_array_new();
    tty.redraw = again;
    request.follow = true;
    if (again) {
        request.start_case = PB_READ_LOGS_REQUEST_TAIL_LINES;
        request.tail_lines = terminal_size().rows;
    }
    if (is_terminal) {
        struct termios raw = cooked;

        cfmakeraw(&raw);
        tcsetattr(STDIN_FILENO, TCSADRAIN, &raw);
    }
    converse(&request);
    bool ended_well = tty.process && tty.process->reason == PB_END_REASON_EXIT;
    if (tty.process && tty.process->terminal && !ended_well && isatty(STDOUT_FILENO))
        stdio_write(STDOUT_FILENO, plain_modes, strlen(plain_modes), NULL);
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSADRAIN, &cooked);
    g_byte_array_unref(tty.unsent);
    if (!tty.failure && !tty.process)
        fail(&tty.failure, CODE_CANCELED, "interrupted; attach with `paddock shell %s`", process);
    if (!tty.failure)
        return tty.process;
    pb_free(tty.process);
    g_propagate_error(err, tty.failure);
    return NULL;
}
