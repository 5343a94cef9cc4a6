/* Run and RunStream, which differ only in where the events go. */
#include "api/calls/replies.h"
#include "api/server/events.h"
#include "api/server/handlers.h"
#include "api/server/nodes.h"
#include "api/server/templates.h"
#include "common/base/command.h"
#include "common/run/collector.h"
#include "common/run/request.h"

static GBytes *pack_opening(const PbAcquireResponse *route, void *arg)
{
    PbOpening *opening = arg;

    opening->owner = route->sandbox->owner;
    opening->sandbox_created_us = microseconds_of(route->sandbox->created_at);
    return pb_pack(opening);
}

static bool attach(node_call *call, const PbCaller *caller, PbRunRequest *command, stream *client,
                   GError **err)
{
    PbAcquireRequest target = PB_INIT(AcquireRequest);
    PbOpening opening = PB_INIT(Opening);

    opening.default_timeout = !command->timeout_case;
    if (!command_prepare(command, err))
        return false;
    target.sandbox = command->sandbox;
    target.session = command->session;
    target.settings = command->settings;
    target.create = true;
    target.n_labels = command->n_labels;
    /* The entries of every map of strings have one layout and one encoding. */
    target.labels = (PbAcquireRequestLabelsEntry **)command->labels;
    target.timers = command->timers;
    target.wait_seconds = command->wait_seconds;
    opening.start = command;
    opening.key_id = caller->key_id;
    return templates_open_call(call,
                               &(struct node_request){ caller, &target, METHOD_ATTACH, NULL,
                                                       client != NULL, pack_opening, &opening },
                               command, client, err);
}

/* Returns the `started` event. client is NULL unless input will follow. */
static PbRunEvent *start(node_call *call, const PbCaller *caller, PbRunRequest *command,
                         stream *client, GError **err)
{
    if (!attach(call, caller, command, client, err))
        return NULL;
    g_autoptr(PbRunEvent) event = pb_unpack(PB_TYPE(RunEvent), call->first_reply, NULL);
    if (!event || event->event_case != PB_RUN_EVENT_STARTED) {
        fail(err, CODE_INTERNAL, "node %s did not start the command", call->route->sandbox->node);
        return NULL;
    }
    pb_free(event->started->sandbox);
    event->started->sandbox = pb_copy(call->route->sandbox);
    /* Whatever it was when the route was given, the node has now woken it. */
    event->started->sandbox->state = PB_SANDBOX_STATE_RUNNING;
    event->started->created = call->route->created;
    templates_explain(event->started->isolation, command, call->route);
    return g_steal_pointer(&event);
}

/* ok is whether the node's call ended well. */
static bool conclude(const node_call *call, const struct events *events, bool ok, GError **err)
{
    if (ok)
        return events_check_complete(events, err);
    if (!events->ended || !rpc_was_cut_off(call->stream))
        return node_call_explain(call, err);
    /* The node went away with nothing left to say. */
    g_clear_error(err);
    return true;
}

static bool check_event(GBytes *bytes, void *events, GError **err)
{
    g_autoptr(PbRunEvent) event = events_admit(events, bytes, err);

    return event != NULL;
}

bool handle_run_stream(const PbCaller *caller, PbRunInput *first, stream *client, GError **err)
{
    g_auto(node_call) call = { 0 };
    struct events events = { 0 };

    if (!command_is_start(first, err))
        return false;
    events.detached = first->start->detach && !first->start->follow;
    g_autoptr(PbRunEvent) started = start(&call, caller, first->start, client, err);
    return started && stream_send_pb(client, started, err) &&
           conclude(&call, &events, stream_pump(client, call.stream, check_event, &events, err),
                    err);
}

static bool collect(stream *from, struct events *events, collector *into, GError **err)
{
    for (;;) {
        g_autoptr(GBytes) bytes = NULL;

        if (!stream_recv(from, &bytes, err))
            return false;
        if (!bytes)
            return true;
        g_autoptr(PbRunEvent) event = events_admit(events, bytes, err);
        if (!event)
            return false;
        collector_add(into, event);
    }
}

GBytes *handle_run(const PbCaller *caller, PbRunRequest *request, GError **err)
{
    g_auto(node_call) call = { 0 };
    g_autoptr(PbRunEvent) started = start(&call, caller, request, NULL, err);
    g_autoptr(collector) collected = collector_new();
    struct events events = { .detached = request->detach && !request->follow };

    if (!started)
        return NULL;
    collector_add(collected, started);
    if (!conclude(&call, &events, collect(call.stream, &events, collected, err), err))
        return NULL;
    return pb_pack(collector_response(collected));
}
