/*
 * What the API server asks of whom. The link and TLS are real; behind them a scripted scheduler
 * and node count the calls and misbehave on cue. tests/e2e meets the real ones.
 */
#include "tests/unit/support.h"

#include <string.h>

#include "api/server/dispatch.h"
#include "api/server/nodes.h"
#include "api/server/scheduler.h"
#include "common/link/hub.h"

#define DIGITS "00000000000000000000000000000000000000000000000"
#define MEMBER_KEY "pdk_" DIGITS "1"
#define READER_KEY "pdk_" DIGITS "2"

static struct {
    struct hub *hub;
    struct rpc_server *front;
    struct rpc_server *node;
    struct rpc_server_config node_config;
    rpc_client *client;
    uint32_t peer;
    uint64_t term;
    uint64_t epoch;      /* as the scheduler has it */
    uint64_t node_epoch; /* as the node has it */
    unsigned calls[METHOD_COUNT];
    unsigned calls_to_drop;
    bool forgotten;
} world;

static GBytes *authenticate(GBytes *body)
{
    g_autoptr(PbAuthenticateRequest) request = pb_unpack(PB_TYPE(AuthenticateRequest), body, NULL);
    g_autofree char *member = g_compute_checksum_for_string(G_CHECKSUM_SHA256, MEMBER_KEY, -1);
    PbCaller caller = PB_INIT(Caller);

    caller.tenant = "acme";
    caller.role = g_str_equal(request->key_hash, member) ? PB_ROLE_MEMBER : PB_ROLE_READ_ONLY;
    caller.key_id = caller.role == PB_ROLE_MEMBER ? "member" : "reader";
    return pb_pack(&caller);
}

static GBytes *acquire(void)
{
    PbAcquireResponse route = PB_INIT(AcquireResponse);
    PbSandbox sandbox = PB_INIT(Sandbox);

    sandbox.id = "sb-1";
    sandbox.node = "n1";
    route.sandbox = &sandbox;
    route.created = true;
    route.epoch = world.epoch;
    route.node_address = (char *)world.node_config.listen;
    return pb_pack(&route);
}

static void on_call(const struct hub_peer *peer, uint64_t id, const struct link_call *call,
                    void *arg)
{
    enum method_id method = call->method->id;
    g_autoptr(GBytes) reply = method == METHOD_AUTHENTICATE ? authenticate(call->body)
                              : method == METHOD_ACQUIRE    ? acquire()
                                                            : g_bytes_new("", 0);

    world.peer = peer->id;
    world.calls[method]++;
    if (world.calls_to_drop == 0) {
        hub_answer(world.hub, peer->id, id, reply, NULL);
        return;
    }
    world.calls_to_drop--;
    hub_drop(world.hub, peer->id);
}

static void on_peer(const struct hub_peer *peer, void *arg)
{
}

/* A command prints nothing and exits with its timeout; "lie" starts twice; "hang" never ends. */
static bool serve_as_node(struct rpc_call *call, void *arg, GError **err)
{
    PbRunEvent event = PB_INIT(RunEvent);
    PbEnded ended = PB_INIT(Ended);

    world.calls[call->method->id]++;
    if (g_ascii_strtoull(rpc_call_header(call, HEADER_EPOCH), NULL, 10) != world.node_epoch)
        return fail(err, CODE_NOT_FOUND, "no such placement");
    if (call->method->id == METHOD_EXPLAIN_SANDBOX)
        return stream_send_pb(call->stream, &(PbIsolation)PB_INIT(Isolation), err);
    g_autoptr(PbRunInput) input = stream_expect(call->stream, PB_TYPE(RunInput), err);
    event.event_case = PB_RUN_EVENT_STARTED;
    event.started = &(PbStarted)PB_INIT(Started);
    stream_send_pb(call->stream, &event, err);
    if (g_str_equal(input->start->cmd, "hang"))
        return fiber_sleep(NO_DEADLINE, err);
    if (!g_str_equal(input->start->cmd, "lie")) {
        ended.reason = PB_END_REASON_EXIT;
        ended.exit_code = (int32_t)input->start->timeout_seconds;
        event.event_case = PB_RUN_EVENT_ENDED;
        event.ended = &ended;
    }
    return stream_send_pb(call->stream, &event, err);
}

static void start_world(void)
{
    g_autoptr(identity) authority = identity_new_authority("test", NULL);
    static identity *api;
    static struct hub_config hub;
    static const char *urls[2];
    struct rpc_server *probe = rpc_server_start(&(struct rpc_server_config){ "127.0.0.1:0" }, NULL);

    urls[0] = g_strconcat("tcp://", rpc_server_address(probe), NULL);
    rpc_server_stop(probe);
    hub = (struct hub_config){
        urls[0],          identity_issue(authority, SCHEDULER_IDENTITY, NULL, NULL),
        HUB_HEARTBEAT_MS, on_peer,
        on_peer,          on_call
    };
    world.hub = hub_start(&hub, NULL);
    hub_lead(world.hub, "cluster", ++world.term);
    world.node_config = (struct rpc_server_config){
        "127.0.0.1:0", identity_issue(authority, "n1" NODE_IDENTITY_SUFFIX, NULL, NULL),
        serve_as_node
    };
    world.node = rpc_server_start(&world.node_config, NULL);
    world.node_config.listen = g_strdup(rpc_server_address(world.node));
    api = identity_issue(authority, API_IDENTITY, NULL, NULL);
    nodes_init(api);
    assert_true(scheduler_start(urls, api, dispatch_link, NULL));
    world.front = rpc_server_start(
        &(struct rpc_server_config){ "127.0.0.1:0", .serve = dispatch_public }, NULL);
    g_autofree char *url = g_strconcat("http://", rpc_server_address(world.front), NULL);
    world.client = rpc_client_new(&(struct rpc_client_config){ url }, NULL);
}

static stream *open_as(const char *key, enum method_id method)
{
    g_autofree char *bearer = g_strconcat("Bearer ", key, NULL);

    return rpc_open(world.client, method, (const char *[]){ "authorization", bearer, NULL }, NULL);
}

/* Makes a call whose first field is "web", and gives how it ended. */
static GError *call_as(const char *key, enum method_id method)
{
    g_autoptr(stream) call = open_as(key, method);
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    GError *error = NULL;

    request.sandbox = "web";
    pb_free(stream_unary(call, &request, methods[method].response, &error));
    return error;
}

static PbRunResponse *run(const char *sandbox, const char *cmd, GError **err)
{
    g_autoptr(stream) call = open_as(MEMBER_KEY, METHOD_RUN);
    PbRunRequest request = PB_INIT(RunRequest);

    request.sandbox = (char *)sandbox;
    request.cmd = (char *)cmd;
    return stream_unary(call, &request, PB_TYPE(RunResponse), err);
}

/* Gives `created`. */
static bool assert_runs(const char *sandbox)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbRunResponse) response = run(sandbox, "true", &error);

    assert_no_error(error);
    assert_int_equal(response->exit_code, 60);
    assert_string_equal(response->sandbox->id, "sb-1");
    return response->created;
}

/* Each story starts with the key and "web" in the caches. */
static int set_up(void **state)
{
    if (!world.hub)
        start_world();
    assert_null(call_as(MEMBER_KEY, METHOD_GET_SANDBOX));
    assert_runs("web");
    assert_runs("web");
    memset(world.calls, 0, sizeof world.calls);
    return 0;
}

static void only_a_new_or_ephemeral_sandbox_troubles_the_scheduler(void **state)
{
    assert_false(assert_runs("web"));
    assert_int_equal(world.calls[METHOD_ACQUIRE], 0);
    assert_true(assert_runs("other"));
    assert_true(assert_runs(""));
    assert_true(assert_runs(""));
    assert_int_equal(world.calls[METHOD_ACQUIRE], 3);
    assert_int_equal(world.calls[METHOD_AUTHENTICATE], 0);
}

static void a_role_bounds_the_methods_and_none_reaches_an_inner_one(void **state)
{
    for (enum method_id id = 0; id < METHOD_COUNT; id++) {
        GError *error = call_as(READER_KEY, id);

        if (!methods[id].public)
            assert_error(&error, CODE_UNIMPLEMENTED, "not part of the public API");
        else if (methods[id].role > PB_ROLE_READ_ONLY)
            assert_error(&error, CODE_PERMISSION_DENIED, "role is read_only");
        assert_no_error(error);
    }
    assert_int_equal(world.calls[METHOD_EXPLAIN_SANDBOX], 1);
}

static void a_stale_route_is_acquired_once_more(void **state)
{
    GError *error = NULL;

    world.node_epoch = ++world.epoch;
    assert_runs("web");
    assert_int_equal(world.calls[METHOD_ACQUIRE], 1);
    world.node_epoch++;
    assert_null(run("web", "true", &error));
    world.epoch++;
    assert_error(&error, CODE_NOT_FOUND, "no such placement");
    assert_int_equal(world.calls[METHOD_ATTACH], 4);
}

static void on_forgotten(void *arg, GBytes *reply, const GError *error)
{
    world.forgotten = !error;
}

static void the_scheduler_can_take_back_what_it_said(void **state)
{
    PbForgetRequest request = PB_INIT(ForgetRequest);

    request.n_key_ids = request.n_sandbox_ids = 1;
    request.key_ids = (char *[]){ "member" };
    request.sandbox_ids = (char *[]){ "sb-1" };
    g_autoptr(GBytes) body = pb_pack(&request);
    assert_true(
        hub_call(world.hub, world.peer,
                 &(struct link_call){ &methods[METHOD_FORGET], NULL, "", NO_DEADLINE, body },
                 on_forgotten, NULL, NULL));
    for (int left = 10000; left > 0 && !world.forgotten; left--)
        fiber_sleep(2, NULL);
    assert_runs("web");
    assert_int_equal(world.calls[METHOD_AUTHENTICATE], 1);
    assert_int_equal(world.calls[METHOD_ACQUIRE], 1);
}

static void known_sandboxes_work_through_an_outage_and_are_checked_after_it(void **state)
{
    GError *error = NULL;

    hub_step_down(world.hub);
    assert_null(run("unknown", "true", &error));
    assert_error(&error, CODE_UNAVAILABLE, "scheduler");
    assert_runs("web");
    hub_lead(world.hub, "cluster", ++world.term);
    assert_null(call_as(MEMBER_KEY, METHOD_GET_SANDBOX));
    assert_runs("web");
    assert_int_equal(world.calls[METHOD_AUTHENTICATE], 1);
    assert_int_equal(world.calls[METHOD_ACQUIRE], 1);
}

static void only_an_idempotent_call_is_repeated_when_the_link_breaks(void **state)
{
    world.calls_to_drop = 1;
    GError *error = call_as(MEMBER_KEY, METHOD_DESTROY_SANDBOX);
    assert_error(&error, CODE_UNAVAILABLE, "");
    assert_int_equal(world.calls[METHOD_DESTROY_SANDBOX], 1);
    set_up(state);
    world.calls_to_drop = 1;
    assert_null(call_as(MEMBER_KEY, METHOD_GET_SANDBOX));
    assert_int_equal(world.calls[METHOD_GET_SANDBOX], 2);
}

static void a_bad_command_or_a_lying_guest_is_an_error(void **state)
{
    GError *error = NULL;

    assert_null(run("fresh", "", &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "exactly one");
    assert_int_equal(world.calls[METHOD_ACQUIRE], 0);
    assert_null(run("web", "lie", &error));
    assert_error(&error, CODE_INTERNAL, "malformed");
}

static void a_lost_node_is_named_and_the_files_are_safe(void **state)
{
    g_autoptr(stream) call = open_as(MEMBER_KEY, METHOD_RUN_STREAM);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);
    GError *error = NULL;

    request.sandbox = "web";
    request.cmd = "hang";
    input.input_case = PB_RUN_INPUT_START;
    input.start = &request;
    assert_true(stream_send_pb(call, &input, NULL));
    g_autoptr(PbRunEvent) started = stream_expect(call, PB_TYPE(RunEvent), NULL);
    assert_int_equal(started->started->sandbox->state, PB_SANDBOX_STATE_RUNNING);
    rpc_server_stop(world.node);
    assert_null(stream_expect(call, PB_TYPE(RunEvent), &error));
    assert_non_null(strstr(error->message, "files are safe"));
    assert_error(&error, CODE_UNAVAILABLE, "node n1 went away");
    assert_null(run("web", "true", &error));
    assert_error(&error, CODE_UNAVAILABLE, "node n1 cannot be reached");
    world.node = rpc_server_start(&world.node_config, NULL);
    assert_runs("web");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(only_a_new_or_ephemeral_sandbox_troubles_the_scheduler, set_up),
        cmocka_unit_test_setup(a_role_bounds_the_methods_and_none_reaches_an_inner_one, set_up),
        cmocka_unit_test_setup(a_stale_route_is_acquired_once_more, set_up),
        cmocka_unit_test_setup(the_scheduler_can_take_back_what_it_said, set_up),
        cmocka_unit_test_setup(known_sandboxes_work_through_an_outage_and_are_checked_after_it,
                               set_up),
        cmocka_unit_test_setup(only_an_idempotent_call_is_repeated_when_the_link_breaks, set_up),
        cmocka_unit_test_setup(a_bad_command_or_a_lying_guest_is_an_error, set_up),
        cmocka_unit_test_setup(a_lost_node_is_named_and_the_files_are_safe, set_up),
    };

    return run_tests_on_loop(tests);
}
