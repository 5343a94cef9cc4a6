#include "api/server/dispatch.h"

#include "api/calls/peer.h"
#include "api/server/admission.h"
#include "api/server/foreign.h"
#include "api/server/handlers.h"
#include "api/server/journal.h"
#include "api/server/nodes.h"
#include "api/server/pace.h"
#include "api/server/scheduler.h"
#include "api/server/trail.h"
#include "common/http/pressure.h"

#define FIRST_MESSAGE_MS 120000

static GBytes *serve_unary(const struct method *method, const PbCaller *caller, GBytes *packed,
                           GError **err)
{
    scoped_pb void *request = pb_unpack(method->request, packed, err);

    if (!request)
        return NULL;
    DISPATCH_API_UNARY(method->id, handle, caller, request, err);
    fail(err, CODE_UNIMPLEMENTED, "an API server does not serve %s", method->path);
    return NULL;
}

static bool serve_stream(const struct rpc_call *call, const PbCaller *caller, GBytes *packed,
                         GError **err)
{
    scoped_pb void *first = pb_unpack(call->method->request, packed, err);

    if (!first)
        return false;
    DISPATCH_API_STREAM(call->method->id, handle, caller, first, call->stream, err);
    g_assert_not_reached();
}

static GBytes *receive_first(const struct rpc_call *call, GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(FIRST_MESSAGE_MS);
    GBytes *first = NULL;

    if (stream_recv(call->stream, &first, err) && !first)
        fail(err, CODE_INVALID_ARGUMENT, "the call ended without a %s",
             call->method->request->name);
    if (error_code(*err) == CODE_DEADLINE_EXCEEDED)
        fail_within(err, "waiting for the request: ");
    /* Decoded, it may be a hundred times as large. */
    pressure_wait();
    if (first && !fiber_check(err))
        g_clear_pointer(&first, g_bytes_unref);
    return first;
}

static void charge_for(const char *tenant, GBytes *message)
{
    if (message && g_bytes_get_size(message) >= PACE_BYTES_A_CALL)
        pace_charge(tenant, g_bytes_get_size(message) / PACE_BYTES_A_CALL, now_ms());
}

static bool forward_to_node(const struct rpc_call *call, const PbCaller *caller, GBytes *first,
                            GError **err)
{
    const struct method *method = call->method;
    void *request = pb_unpack(method->request, first, err);
    PbAcquireRequest target = PB_INIT(AcquireRequest);
    g_auto(node_call) onward = { 0 };

    if (!request)
        return false;
    /* The generator has checked that the first field is `sandbox`. */
    g_autofree char *sandbox =
        g_strdup(G_STRUCT_MEMBER(char *, request, method->request->fields[0].offset));
    pb_free(request);
    if (!*sandbox)
        return fail(err, CODE_INVALID_ARGUMENT, "sandbox: give an id or a name");
    target.sandbox = sandbox;
    const struct node_request opening = { caller, &target, method->id, first,
                                          method->client_streams };
    if (!node_call_open(&onward, &opening, err))
        return false;
    charge_for(caller->tenant, onward.first_reply);
    if (!stream_send(call->stream, onward.first_reply, err))
        return false;
    return (opening.more ? stream_pump(call->stream, onward.stream, NULL, NULL, err)
                         : stream_relay(call->stream, onward.stream, NULL, NULL, err)) ||
           node_call_explain(&onward, err);
}

static bool route(const struct rpc_call *call, const admission *admitted, GBytes *first,
                  GError **err)
{
    const struct method *method = call->method;
    const PbCaller *caller = admitted->caller;

    if (method->foreign)
        return foreign_serve(&(struct foreign_call){ call, admitted->hash }, first, err);
    if (method->route == PB_ROUTE_NODE || method->route == PB_ROUTE_GUEST)
        return forward_to_node(call, caller, first, err);
    if (method->client_streams || method->server_streams)
        return serve_stream(call, caller, first, err);
    g_autoptr(GBytes) reply = method->route == PB_ROUTE_SCHEDULER
                                  ? scheduler_call(method->id, caller, first, err)
                                  : serve_unary(method, caller, first, err);
    trail_replied(caller, reply);
    charge_for(caller->tenant, reply);
    return reply && stream_send(call->stream, reply, err);
}

/* What a request promises is charged first, or many large ones would start together. */
static GBytes *take_turn(const struct rpc_call *call, const char *tenant, size_t promised,
                         GError **err)
{
    GBytes *first =
        pace_wait(tenant, 1 + promised / PACE_BYTES_A_CALL, err) ? receive_first(call, err) : NULL;

    if (first && !promised)
        charge_for(tenant, first);
    return first;
}

static bool serve(const struct rpc_call *call, size_t promised, admission *admitted, trail *audited,
                  GError **err)
{
    g_auto(fiber_scope) limit = fiber_limit(admission_time_left(admitted));
    g_autoptr(GBytes) first = take_turn(call, admitted->caller->tenant, promised, err);

    /* Such a call is short, and may be the very one that ends its key: let it say that it did. */
    if (g_str_equal(call->method->audit, "operator"))
        admission_let_finish(admitted);
    if (first)
        trail_begin(audited, admitted->caller, first);
    if (first && route(call, admitted, first, err))
        return true;
    admission_explain(admitted, err);
    return false;
}

/* Of a single request. A stream's later messages wait for their reader, and are not charged. */
static size_t promised_size(const struct rpc_call *call)
{
    const char *length =
        call->method->client_streams ? NULL : rpc_call_header(call, "content-length");

    return MIN(g_ascii_strtoull(length ?: "", NULL, 10), MESSAGE_MAX);
}

bool dispatch_as(const char *key_hash, struct rpc_call *call, GError **err)
{
    g_auto(admission) admitted = { 0 };
    trail audited = { call->method };
    int64_t began = journal_begin();
    bool ok = (key_hash ? admission_begin_as(&admitted, key_hash, call->method, err)
                        : admission_begin(&admitted, call, err)) &&
              serve(call, key_hash ? 0 : promised_size(call), &admitted, &audited, err);

    call->retry_soon = error_may_pass(*err);
    trail_end(&audited, admitted.caller, *err);
    journal_end(began, call->method, admitted.caller, *err);
    /* A front end's request has a party, so the HTTP server will not slow its sender. */
    if (key_hash && admitted.caller && !admitted.allowance)
        fiber_sleep(pace_refusal(admitted.caller->tenant, now_ms()), NULL);
    return ok;
}

bool dispatch_public(struct rpc_call *call, void *arg, GError **err)
{
    return dispatch_as(NULL, call, err);
}

GBytes *dispatch_link(const struct method *method, GBytes *request, void *arg, GError **err)
{
    if (!method->public)
        return serve_unary(method, NULL, request, err);
    fail(err, CODE_UNIMPLEMENTED, "an API server does not serve %s on its link", method->path);
    return NULL;
}
