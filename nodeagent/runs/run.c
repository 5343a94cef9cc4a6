/* Attach: the steps of a Run, in order. */
#include "common/base/process_id.h"
#include "nodeagent/cluster/link.h"
#include "nodeagent/policy/judge.h"
#include "nodeagent/runs/steps.h"
#include "nodeagent/sandboxes/events.h"
#include "nodeagent/sandboxes/handlers.h"
#include "nodeagent/sandboxes/report.h"
#include "nodeagent/sandboxes/visit.h"
#include "nodeagent/volumes/save.h"

#define CHECK_MS 60000

typedef bool (*step_fn)(struct run *run, GError **err);

static bool wake(struct run *run, GError **err)
{
    return sandbox_wake(run->target, err);
}

/* A guest that has run since before these fields would ignore them, but it refuses this call. */
static bool check_user(struct run *run, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(CHECK_MS);
    g_autoptr(GError) error = NULL;
    PbCheckUserRequest request = PB_INIT(CheckUserRequest);
    bool plain = !*run->request->user && !*run->request->language && !run->request->terminal;

    request.user = run->request->user;
    return plain || guest_ask(run->target, METHOD_CHECK_USER, &request, &error) ||
           visit_explain(run->target, error, "before the command ran", err);
}

static bool send_started(struct run *run, GError **err)
{
    bool explain = run->request->explain;
    g_autoptr(PbIsolation) isolation =
        explain ? serve_explain_sandbox(run->target, NULL, err) : NULL;
    PbStarted started = PB_INIT(Started);
    PbRunEvent event = PB_INIT(RunEvent);

    started.process = run->process;
    started.isolation = isolation;
    started.policy_timeout_seconds = run->policy_timeout_seconds;
    event.event_case = PB_RUN_EVENT_STARTED;
    event.started = &started;
    return (isolation || !explain) && stream_send_pb(run->call, &event, err);
}

static bool await_proceed(struct run *run, GError **err)
{
    g_autoptr(PbRunInput) input = NULL;

    if (!run->request->hold)
        return true;
    return stream_recv_pb(run->call, PB_TYPE(RunInput), &input, err) &&
           ((input && input->input_case == PB_RUN_INPUT_PROCEED) ||
            fail(err, CODE_INVALID_ARGUMENT,
                 "with `hold`, `proceed` must come next in RunStream; nothing was run"));
}

/* Whoever hears that an ephemeral sandbox's command has ended may count on its volumes. */
static bool save_volumes(struct run *run, GError **err)
{
    if (!run->ends_sandbox || !run->ended || !volumes_are_held(run->target->placement))
        return true;
    return (run->request->hold ? volumes_save : sandbox_finish)(run->target, err) ||
           fail_within(err, "the command ended with status %d, but ", run->ended->exit_code);
}

static bool send_ended(struct run *run, GError **err)
{
    PbRunEvent event = PB_INIT(RunEvent);

    event.event_case = PB_RUN_EVENT_ENDED;
    event.ended = run->ended;
    return !run->ended || stream_send_pb(run->call, &event, err);
}

static bool await_release(struct run *run, GError **err)
{
    for (bool more = run->request->hold; more;) {
        g_autoptr(GBytes) input = NULL;

        if (!stream_recv(run->call, &input, err))
            return false;
        more = input != NULL;
    }
    return true;
}

static bool take_steps(struct run *run, GError **err)
{
    static const step_fn steps[] = {
        run_judge,       wake,
        check_user,      send_started,
        await_proceed,   run_use_mirrors,
        run_write_files, run_await_installs,
        run_ensure,      run_install,
        run_execute,     run_read_files,
        save_volumes,    send_ended,
        await_release,
    };

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++)
        if (!steps[i](run, err))
            return false;
    return true;
}

bool serve_attach(sandbox *target, stream *call, GError **err)
{
    g_autofree char *id =
        process_id_new(node_name, target->placement->ephemeral ? NULL : target->placement->id);
    /* A later call that names an ephemeral sandbox by its id is only a visitor. */
    struct run run = { target, .call = call, .process = id,
                       .ends_sandbox = target->placement->ephemeral && !target->attached };

    target->attached = true;
    g_auto(visit) during = visit_begin(target);
    g_autoptr(PbOpening) opening = stream_expect(call, PB_TYPE(Opening), err);

    run.opening = opening;
    run.request = opening ? opening->start : NULL;
    bool ok = opening && take_steps(&run, err);

    pb_free(run.ended);
    if (run.ends_sandbox) {
        sandbox_finish(target, NULL);
        /* So that the caller's next request finds the sandbox gone and its room free. */
        reports_settle();
    }
    return ok;
}
