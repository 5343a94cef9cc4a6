/* StreamCode. The guest keeps the timeout, but its tenant can stop it doing so. */
#include "common/base/code.h"
#include "common/base/command.h"
#include "common/base/defaults.h"
#include "common/base/validate.h"
#include "common/run/request.h"
#include "nodeagent/code/transcript.h"
#include "nodeagent/policy/judge.h"
#include "nodeagent/runs/steps.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/stop.h"
#include "nodeagent/sandboxes/visit.h"

/* Beyond the timeout: for an interpreter to start, and for code to stop and its output to come. */
#define START_LEEWAY_MS (2 * CODE_START_MS)
#define END_LEEWAY_MS (6 * CODE_GRACE_MS)

static bool prepare(PbRunCodeRequest *request, GError **err)
{
    if (request->timeout_case != PB_RUN_CODE_REQUEST_TIMEOUT_SECONDS) {
        request->timeout_case = PB_RUN_CODE_REQUEST_TIMEOUT_SECONDS;
        request->timeout_seconds = DEFAULT_TIMEOUT_SECONDS;
    }
    for (size_t i = 0; i < request->n_env; i++)
        if (!env_check(request->env[i]->key, request->env[i]->value, err))
            return false;
    return timeout_check(request->timeout_seconds, err);
}

/* The steps of a Run that are no less needed here. */
static bool meet_network(sandbox *target, PbRunCodeRequest *request, GError **err)
{
    g_autoptr(PbRunRequest) mirrors = pb_copy(&(PbRunRequest)PB_INIT(RunRequest));
    struct run steps = { .target = target, .request = mirrors };
    PbRunCodeRequestEnvEntry entry = PB_INIT(RunCodeRequestEnvEntry);

    if (!run_use_mirrors(&steps, err))
        return false;
    request->env =
        g_renew(PbRunCodeRequestEnvEntry *, request->env, request->n_env + mirrors->n_env);
    for (size_t i = 0; i < mirrors->n_env; i++) {
        g_autofree char *name = entry.key = g_strconcat(CODE_IF_UNSET, mirrors->env[i]->key, NULL);

        entry.value = mirrors->env[i]->value;
        request->env[request->n_env++] = pb_copy(&entry);
    }
    return run_await_installs(&steps, err);
}

static bool send_event(void *call, const PbCodeEvent *event, GError **err)
{
    return stream_send_pb(call, event, err);
}

/* Only the time spent here is the guest's: a slow caller's is not. */
static PbEvaluated *receive(stream *from, int64_t *left_ms, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(*left_ms);
    g_autoptr(GBytes) packed = NULL;
    int64_t began = now_ms();
    PbEvaluated *said = event_receive(from, PB_TYPE(Evaluated), &packed, err);

    if (*left_ms != NO_DEADLINE)
        *left_ms = MAX(*left_ms - (now_ms() - began), 0);
    return said;
}

static int64_t allowance_ms(const PbRunCodeRequest *request, int leeway_ms)
{
    return request->timeout_seconds > 0 ? timeout_ms_of(request->timeout_seconds) + leeway_ms
                                        : NO_DEADLINE;
}

static bool relay(sandbox *target, const PbRunCodeRequest *request, stream *onward, stream *call,
                  GError **err)
{
    g_autoptr(transcript) events = transcript_new(request->timeout_seconds, send_event, call);
    int64_t left_ms = allowance_ms(request, START_LEEWAY_MS);

    for (bool more = true; more;) {
        g_autoptr(PbEvaluated) said = receive(onward, &left_ms, err);

        if (!said && error_code(*err) == CODE_DEADLINE_EXCEEDED && fiber_check(NULL)) {
            g_clear_error(err);
            sandbox_stop_if_wedged(target);
            return fail(err, CODE_ABORTED,
                        "the sandbox did not end the code at its timeout; restart the context");
        }
        if (!said || !transcript_add(events, said, err))
            return false;
        if (said->event_case == PB_EVALUATED_STARTED)
            left_ms = allowance_ms(request, END_LEEWAY_MS);
        more = said->event_case != PB_EVALUATED_ENDED;
    }
    return true;
}

bool serve_stream_code(sandbox *target, stream *call, GError **err)
{
    g_auto(visit) during = visit_begin(target);
    g_autoptr(PbRunCodeRequest) request = stream_expect(call, PB_TYPE(RunCodeRequest), err);
    g_autoptr(stream) onward = request && judge_code(target, request, err) &&
                                       prepare(request, err) && meet_network(target, request, err)
                                   ? visit_open(target, METHOD_EVALUATE, err)
                                   : NULL;
    g_autoptr(GError) error = NULL;

    return onward && ((stream_send_pb(onward, request, &error) &&
                       relay(target, request, onward, call, &error)) ||
                      visit_explain(target, error, "while the code ran", err));
}
