#include "api/cli/run/attach.h"

#include "api/cli/base/signals.h"
#include "api/cli/base/stdio.h"
#include "api/cli/logins/keeper.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"

#define GRACE_MS 2000
#define INPUT_CHUNK ((size_t)64 << 10)

/* A process has one set of signals and one input, so it attaches once. */
static struct {
    client *api;
    PbRunRequest *request;
    attach_event_fn on_event;
    attach_hold_fn on_hold;
    void *arg;
    stream *call;
    fiber *relay; /* cancelling it hangs up */
    GError *failure;
    int64_t started_ms; /* 0 unless the command runs */
    int signal;         /* the first one caught */
    struct waitq signalled;
    uv_timer_t grace;
} run;

static void hang_up(uv_timer_t *timer)
{
    fiber_cancel(run.relay);
}

static void on_signal(uv_signal_t *handler, int number)
{
    uv_timer_start(&run.grace, hang_up, run.signal || !run.started_ms ? 0 : GRACE_MS, 0);
    if (!run.signal)
        run.signal = number;
    waitq_wake(&run.signalled);
}

static void send_signal(void *unused)
{
    PbRunInput input = PB_INIT(RunInput);

    while (!run.signal)
        if (!waitq_wait(&run.signalled, NULL))
            return;
    input.input_case = PB_RUN_INPUT_SIGNAL;
    input.signal = run.signal;
    stream_send_pb(run.call, &input, NULL);
}

static void send_input(void *unused)
{
    g_autofree uint8_t *buffer = g_malloc(INPUT_CHUNK);
    g_autoptr(GError) error = NULL;
    PbRunInput input = PB_INIT(RunInput);
    size_t size;

    do {
        size = INPUT_CHUNK;
        if (!stdio_read(buffer, &size, &error)) {
            /* Input that was cut short must not pass for input that ended. */
            if (fiber_check(NULL))
                stream_break(run.call, error);
            return;
        }
        input.input_case = size ? PB_RUN_INPUT_STDIN : PB_RUN_INPUT_CLOSE_STDIN;
        if (size)
            input.stdin = (ProtobufCBinaryData){ size, buffer };
        else
            input.close_stdin = true;
    } while (stream_send_pb(run.call, &input, NULL) && size);
}

static bool end_call(GError **err)
{
    g_autoptr(GBytes) nothing = NULL;

    stream_end(run.call, NULL);
    return stream_recv(run.call, &nothing, err);
}

/* Gives the first event of that kind. */
static PbRunEvent *receive_until(Paddock__V1__RunEvent__EventCase last, GError **err)
{
    for (;;) {
        g_autoptr(PbRunEvent) event = stream_expect(run.call, PB_TYPE(RunEvent), err);

        if (!event || !run.on_event(event, run.arg, err))
            return NULL;
        if (event->event_case == PB_RUN_EVENT_PROGRESS)
            say("%s", event->progress);
        if (event->event_case == last)
            return g_steal_pointer(&event);
    }
}

static bool await_start(GError **err)
{
    g_autoptr(PbRunEvent) started = receive_until(PB_RUN_EVENT_STARTED, err);
    PbRunInput proceed = PB_INIT(RunInput);

    proceed.input_case = PB_RUN_INPUT_PROCEED;
    proceed.proceed = true;
    if (started)
        say_recovery(started->started->sandbox);
    if (started && started->started->sandbox)
        logins_keep(started->started->sandbox->settings);
    if (!started || (run.request->hold && !run.on_hold(run.api, started, err)))
        return false;
    /* If this fails, the next event says why. */
    if (run.request->hold)
        stream_send_pb(run.call, &proceed, NULL);
    run.started_ms = now_ms();
    return true;
}

static PbRunEvent *await_end(GError **err)
{
    /* Unless the command is held, its input need not wait a round trip for it. */
    if (run.request->hold && !await_start(err))
        return NULL;
    g_autoptr(fiber) input = fiber_spawn(send_input, NULL);
    g_autoptr(fiber) signals = fiber_spawn(send_signal, NULL);
    return run.request->hold || await_start(err) ? receive_until(PB_RUN_EVENT_ENDED, err) : NULL;
}

static bool receive_events(GError **err)
{
    if (run.request->detach)
        return await_start(err) && end_call(err);
    g_autoptr(PbRunEvent) ended = await_end(err);
    if (!ended || !run.request->hold)
        return ended != NULL;
    /* The signal that ended the command must not cut this short, though another does. */
    uv_timer_stop(&run.grace);
    run.started_ms = 0;
    if (!run.on_hold(run.api, ended, err))
        return false;
    end_call(NULL);
    return true;
}

static void relay(void *unused)
{
    g_autoptr(stream) call = client_open(run.api, METHOD_RUN_STREAM, &run.failure);
    PbRunInput start = PB_INIT(RunInput);

    start.input_case = PB_RUN_INPUT_START;
    start.start = run.request;
    if (!call || !stream_send_pb(call, &start, &run.failure))
        return;
    run.call = call;
    receive_events(&run.failure);
}

static bool end_by_signal(GError **err)
{
    PbRunEvent event = PB_INIT(RunEvent);
    PbEnded ended = PB_INIT(Ended);

    ended.exit_code = EXIT_SIGNAL(run.signal);
    ended.reason = PB_END_REASON_SIGNAL;
    ended.duration_ms = run.started_ms ? now_ms() - run.started_ms : 0;
    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = &ended;
    return run.on_event(&event, run.arg, err);
}

bool attach_run(client *api, PbRunRequest *request, attach_event_fn on_event,
                attach_hold_fn on_hold, void *arg, GError **err)
{
    logins_keep(request->settings);
    run.api = api;
    run.request = request;
    request->progress = true;
    run.on_event = on_event;
    run.on_hold = on_hold;
    run.arg = arg;
    uv_timer_init(loop_get(), &run.grace);
    signals_catch(on_signal);
    run.relay = fiber_spawn(relay, NULL);
    fiber_join(run.relay);
    signals_release();
    uv_timer_stop(&run.grace);

    g_autoptr(GError) failure = g_steal_pointer(&run.failure);
    if (!failure)
        return true;
    return run.signal ? end_by_signal(err) : fail_with(err, failure);
}
