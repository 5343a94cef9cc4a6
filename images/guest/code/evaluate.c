/* Evaluate: one run in a context. Its output is bounded, so the code never waits for its caller. */
#include "common/base/code.h"
#include "common/base/command.h"
#include "common/base/language.h"
#include "images/guest/base/handlers.h"
#include "images/guest/code/contexts.h"

/* Of memory, beside its bytes. */
#define PIECE_COST 128

struct piece {
    uint32_t fd;
    GByteArray *bytes;
};

struct evaluation {
    stream *call;
    GQueue backlog; /* of pieces */
    size_t taken[CODE_FD + 1];
    bool truncated[CODE_FD + 1];
    bool over;
    struct waitq changed;
};

static void keep_output(void *arg, uint32_t fd, const void *data, size_t size)
{
    struct evaluation *self = arg;
    struct piece *last = g_queue_peek_tail(&self->backlog);
    size_t kept = self->truncated[fd] ? 0 : MIN(size, CODE_OUTPUT_MAX - self->taken[fd]);
    bool joins = last && last->fd == fd && last->bytes->len + kept <= CODE_CHUNK_MAX;

    /* Turns between stdout and stderr make many small pieces. */
    if (!joins && fd != CODE_FD && (size_t)self->backlog.length * PIECE_COST > CODE_OUTPUT_MAX)
        kept = 0;
    self->truncated[fd] |= kept < size;
    if (!kept)
        return;
    if (!joins) {
        last = g_memdup2(&(struct piece){ fd, g_byte_array_new() }, sizeof *last);
        g_queue_push_tail(&self->backlog, last);
    }
    g_byte_array_append(last->bytes, data, kept);
    self->taken[fd] += kept;
    waitq_wake(&self->changed);
}

static void send_backlog(void *arg)
{
    struct evaluation *self = arg;
    PbEvaluated event = PB_INIT(Evaluated);
    PbOutput output = PB_INIT(Output);

    event.event_case = PB_EVALUATED_OUTPUT;
    event.output = &output;
    while (self->backlog.length || !self->over) {
        g_autofree struct piece *first = g_queue_pop_head(&self->backlog);
        g_autoptr(GByteArray) bytes = first ? first->bytes : NULL;

        if (!first) {
            g_auto(fiber_scope) patient = fiber_shield(NO_DEADLINE);

            waitq_wait(&self->changed, NULL);
            continue;
        }
        output.fd = first->fd;
        output.data = (ProtobufCBinaryData){ bytes->len, bytes->data };
        stream_send_pb(self->call, &event, NULL);
    }
}

static bool send_started(stream *call, const code_context *context, const interpreter *chosen,
                         const char *death, GError **err)
{
    PbEvaluated event = PB_INIT(Evaluated);
    PbCodeStarted started = PB_INIT(CodeStarted);
    g_autofree char *restarted = death ? g_strconcat("the interpreter ", death, NULL) : NULL;

    started.context = context->setting->id;
    started.execution = interpreter_runs(chosen) + 1;
    started.restarted = restarted;
    event.event_case = PB_EVALUATED_STARTED;
    event.started = &started;
    return stream_send_pb(call, &event, err);
}

static bool send_ended(const struct evaluation *self, const char *death, PbCodeEnded *ended,
                       GError **err)
{
    PbEvaluated event = PB_INIT(Evaluated);
    PbCodeError crash = PB_INIT(CodeError);

    crash.value = (char *)death;
    ended->error = ended->outcome == PB_CODE_OUTCOME_CRASHED ? &crash : NULL;
    ended->stdout_truncated = self->truncated[STDOUT_FILENO];
    ended->stderr_truncated = self->truncated[STDERR_FILENO];
    ended->results_truncated = self->truncated[CODE_FD];
    event.event_case = PB_EVALUATED_ENDED;
    event.ended = ended;
    return stream_send_pb(self->call, &event, err);
}

static bool take_turn(code_context *context, const PbRunCodeRequest *request, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(timeout_ms_of(request->timeout_seconds));

    return fiber_lock(&context->turn, NULL) ||
           fail(err, CODE_ABORTED,
                "the context %s is still running earlier code, so this was not run; interrupt "
                "that, or use another context",
                context->setting->id);
}

bool serve_evaluate(stream *call, GError **err)
{
    g_autoptr(PbRunCodeRequest) request = stream_expect(call, PB_TYPE(RunCodeRequest), err);
    g_autoptr(code_context) context =
        request ? code_context_open(request->context, request->language, err) : NULL;
    g_autofree char *death = NULL;

    if (!context || !take_turn(context, request, err))
        return false;
    g_autoptr(interpreter) chosen = code_context_interpreter(context, &death, err);

    /* Code whose caller has already gone is not run. */
    if (!chosen || !fiber_check(err) || !send_started(call, context, chosen, death, err)) {
        fiber_unlock(&context->turn);
        return false;
    }
    struct evaluation self = { call };
    fiber *sender = fiber_spawn(send_backlog, &self);
    PbCodeEnded ended = PB_INIT(CodeEnded);
    int64_t began = now_ms();

    ended.outcome = interpreter_run(chosen, request, keep_output, &self);
    ended.duration_ms = now_ms() - began;
    ended.state_lost = interpreter_death(chosen) != NULL;
    /* If the caller has gone, the next one is told. */
    if (ended.state_lost && fiber_check(NULL))
        code_context_bury(context, chosen);
    fiber_unlock(&context->turn);
    self.over = true;
    waitq_wake(&self.changed);
    fiber_join(sender);
    return send_ended(&self, interpreter_death(chosen), &ended, err);
}
