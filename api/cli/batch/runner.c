#include "api/cli/batch/runner.h"

#include "api/cli/logins/keeper.h"
#include "api/cli/templates/making.h"
/* Only a wait that runs out says what it was for, so the first is short. */
#define FIRST_WAIT_SECONDS 2
#define WAIT_SECONDS 900
#define FIRST_BACKOFF_MS 1000
#define BACKOFF_MAX_MS 30000

struct
try {
    double wait_seconds;
    int64_t began_ms;
    bool started;
};

static bool collect(struct runner *self, stream *call, struct try *try, collector *into,
                    GError **err)
{
    for (;;) {
        g_autoptr(PbRunEvent) event = stream_expect(call, PB_TYPE(RunEvent), err);

        if (!event)
            return false;
        if (event->event_case == PB_RUN_EVENT_PROGRESS) {
            making_say_once(event->progress);
            continue;
        }
        self->running += !try->started;
        try->started = true;
        collector_add(into, event);
        if (event->event_case == PB_RUN_EVENT_ENDED)
            return true;
    }
}

static collector *try_once(struct runner *self, const struct job *job, struct try *try,
                           GError **err)
{
    g_autoptr(PbRunRequest) request = pb_unpack(PB_TYPE(RunRequest), job->request, err);

    g_autoptr(collector) collected = collector_new();
    PbRunInput start = PB_INIT(RunInput);

    if (!request)
        return NULL;
    logins_keep(request->settings);
    request->wait_seconds = try->wait_seconds;
    request->progress = true;
    start.input_case = PB_RUN_INPUT_START;
    start.start = request;
    g_autoptr(stream) call = client_ask(self->api, METHOD_RUN_STREAM, &start, err);
    bool ended = call && collect(self, call, try, collected, err);
    self->running -= try->started;
    return ended ? g_steal_pointer(&collected) : NULL;
}

/* What could never fit is refused at once. */
static bool waited_for_room(const struct try *try, const GError *error)
{
    return error_code(error) == CODE_RESOURCE_EXHAUSTED && !try->started &&
           (double)(now_ms() - try->began_ms) >= try->wait_seconds * 1000 / 2;
}

static void tell_once(bool *told, const GError *error)
{
    /* Without its remedy, which is to wait. */
    if (!*told)
        say("jobs are waiting: %.*s", (int)strcspn(error->message, ";"), error->message);
    *told = true;
}

/* Whether it might not come again, as a fault of the job or the key would. */
static bool is_passing(const GError *error)
{
    switch (error_code(error)) {
    case CODE_INVALID_ARGUMENT:
    case CODE_OUT_OF_RANGE:
    case CODE_NOT_FOUND:
    case CODE_FAILED_PRECONDITION:
    case CODE_PERMISSION_DENIED:
    case CODE_UNAUTHENTICATED:
    case CODE_UNIMPLEMENTED:
        return false;
    default:
        return true;
    }
}

static collector *attempt(struct runner *self, const struct job *job, GError **err)
{
    for (;;) {
        struct try try = { self->told_of_room ? WAIT_SECONDS : FIRST_WAIT_SECONDS, now_ms() };
        g_autoptr(GError) error = NULL;
        collector *collected = try_once(self, job, &try, &error);

        if (collected)
            return collected;
        if (error_is_throttling(error) && !try.started) {
            tell_once(&self->told_of_rate, error);
            if (!pause_to_retry(err))
                return NULL;
        } else if (waited_for_room(&try, error)) {
            tell_once(&self->told_of_room, error);
        } else {
            fail_with(err, error);
            return NULL;
        }
    }
}

collector *runner_run(struct runner *self, const struct job *job, unsigned *attempts, GError **err)
{
    int64_t backoff_ms = FIRST_BACKOFF_MS;

    for (*attempts = 1;; ++*attempts) {
        g_autoptr(GError) error = NULL;
        collector *collected = attempt(self, job, &error);

        if (collected)
            return collected;
        if (*attempts > self->retries || !is_passing(error) || !fiber_check(NULL)) {
            fail_with(err, error);
            return NULL;
        }
        say("job %s will be tried again: %s", job->id, error->message);
        if (!fiber_sleep(backoff_ms, err))
            return NULL;
        backoff_ms = MIN(2 * backoff_ms, BACKOFF_MAX_MS);
    }
}
