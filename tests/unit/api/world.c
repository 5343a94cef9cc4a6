#include "tests/unit/api/world.h"

#include "api/server/admission.h"
#include "api/server/dispatch.h"
#include "api/server/forget.h"
#include "api/server/nodes.h"
#include "api/server/pace.h"
#include "api/server/scheduler.h"
#include "common/base/marks.h"

struct world world;
static unsigned forgets_unanswered;

static void on_forgotten(void *arg, GBytes *reply, const GError *error)
{
    forgets_unanswered--;
}

static void send_forget(const char *name, const char *word)
{
    PbForgetRequest request = PB_INIT(ForgetRequest);
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(PB_TYPE(ForgetRequest), name);

    G_STRUCT_MEMBER(size_t, &request, field->quantifier_offset) = 1;
    G_STRUCT_MEMBER(const char **, &request, field->offset) = &word;
    g_autoptr(GBytes) body = pb_pack(&request);
    forgets_unanswered++;
    assert_true(
        hub_call(world.hub, world.peer,
                 &(struct link_call){ &methods[METHOD_FORGET], NULL, "", NO_DEADLINE, body },
                 on_forgotten, NULL, NULL));
}

void forget(const char *field, const char *word)
{
    send_forget(field, word);
    assert_soon(forgets_unanswered == 0);
}

static GBytes *authenticate(GBytes *body, GError **err)
{
    g_autoptr(PbAuthenticateRequest) request = pb_unpack(PB_TYPE(AuthenticateRequest), body, NULL);
    g_autofree char *member = g_compute_checksum_for_string(G_CHECKSUM_SHA256, MEMBER_KEY, -1);
    g_autofree char *reader = g_compute_checksum_for_string(G_CHECKSUM_SHA256, READER_KEY, -1);
    PbCaller caller = PB_INIT(Caller);

    if (world.script.refusing ||
        !words_contain((char *[]){ member, reader }, 2, request->key_hash)) {
        fail(err, CODE_UNAUTHENTICATED, "no such key");
        return NULL;
    }
    if (world.script.revoke_across_answer) {
        world.script.refusing = true;
        send_forget("key_ids", "member");
    }
    if (world.script.busy_neighbour)
        send_forget("tenants", "neighbour");
    caller.tenant = "acme";
    caller.role = g_str_equal(request->key_hash, member) ? PB_ROLE_MEMBER : PB_ROLE_READ_ONLY;
    caller.key_id = caller.role == PB_ROLE_MEMBER ? "member" : "reader";
    return pb_pack(&caller);
}

static GBytes *acquire(GBytes *body)
{
    g_autoptr(PbAcquireRequest) request = pb_unpack(PB_TYPE(AcquireRequest), body, NULL);
    PbAcquireResponse route = PB_INIT(AcquireResponse);
    PbSandbox sandbox = PB_INIT(Sandbox);
    PbTimestamp long_ago = PB_INIT(Timestamp);

    world.wait_seconds = request->wait_seconds;
    sandbox.expires_at = world.script.expired ? &long_ago : NULL;
    sandbox.id = "sb-1";
    sandbox.node = "n1";
    route.sandbox = &sandbox;
    route.created = true;
    route.epoch = world.epoch;
    route.node_address = (char *)world.node_config.listen;
    return pb_pack(&route);
}

static GBytes *answer(const struct link_call *call, GError **err)
{
    PbGreeting greeting = PB_INIT(Greeting);
    PbSandbox plain = PB_INIT(Sandbox);

    switch (call->method->id) {
    case METHOD_GREET:
        greeting.trust_ms = world.script.trust_ms ?: 600000;
        return pb_pack(&greeting);
    case METHOD_AUTHENTICATE:
        return authenticate(call->body, err);
    case METHOD_ACQUIRE:
        return acquire(call->body);
    case METHOD_GET_SANDBOX:
        plain.settings = &(PbSettings)PB_INIT(Settings);
        return pb_pack(&plain);
    case METHOD_POLL_EVENTS:
        fail(err, CODE_ABORTED, "there are no events in this script");
        return NULL;
    default:
        return g_bytes_new("", 0);
    }
}

static void on_call(const struct hub_peer *peer, uint64_t id, const struct link_call *call,
                    void *arg)
{
    g_autoptr(GError) error = NULL;

    world.peer = peer->id;
    world.script.calls[call->method->id]++;
    g_autoptr(GBytes) reply = answer(call, &error);
    if (call->method->id != METHOD_GREET) {
        pb_free(world.caller);
        world.caller = pb_copy(call->caller);
    }
    if (world.script.calls_to_drop == 0) {
        hub_answer(world.hub, peer->id, id, reply, error);
        return;
    }
    world.script.calls_to_drop--;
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

    world.script.calls[call->method->id]++;
    if (g_ascii_strtoull(rpc_call_header(call, HEADER_EPOCH), NULL, 10) != world.node_epoch)
        return fail(err, CODE_NOT_FOUND, MISROUTED "no such placement");
    if (call->method->id != METHOD_ATTACH)
        return stream_send_pb(call->stream, &(PbNothing)PB_INIT(Nothing), err);
    g_autoptr(PbRunInput) input = stream_expect(call->stream, PB_TYPE(RunInput), err);
    event.event_case = PB_RUN_EVENT_STARTED;
    event.started = &(PbStarted)PB_INIT(Started);
    stream_send_pb(call->stream, &event, err);
    if (g_str_equal(input->start->cmd, "hang")) {
        world.script.commands++;
        fiber_sleep(NO_DEADLINE, err);
        world.script.commands--;
        return false;
    }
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
    admission_start(TENANT_CALLS);
    pace_start(0);
    assert_true(scheduler_start(
        &(struct scheduler_config){ urls, api, forget_everything, dispatch_link }, NULL));
    world.front = rpc_server_start(
        &(struct rpc_server_config){ "127.0.0.1:0", .serve = dispatch_public }, NULL);
    g_autofree char *url = g_strconcat("http://", rpc_server_address(world.front), NULL);
    world.client = rpc_client_new(&(struct rpc_client_config){ url }, NULL);
}

stream *open_as(const char *key, enum method_id method)
{
    g_autofree char *bearer = g_strconcat("Bearer ", key, NULL);

    return rpc_open(world.client, method, (const char *[]){ "authorization", bearer, NULL }, NULL);
}

GError *call_as(const char *key, enum method_id method)
{
    g_autoptr(stream) call = open_as(key, method);
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    GError *error = NULL;
    const ProtobufCFieldDescriptor *first =
        protobuf_c_message_descriptor_get_field(methods[method].request, 1);

    request.sandbox = first && first->type == PROTOBUF_C_TYPE_STRING ? "web" : "";
    pb_free(stream_unary(call, &request, methods[method].response, &error));
    return error;
}

PbRunResponse *run(const char *sandbox, const char *cmd, GError **err)
{
    g_autoptr(stream) call = open_as(MEMBER_KEY, METHOD_RUN);
    PbRunRequest request = PB_INIT(RunRequest);

    request.sandbox = (char *)sandbox;
    request.cmd = (char *)cmd;
    return stream_unary(call, &request, PB_TYPE(RunResponse), err);
}

bool assert_runs(const char *sandbox)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(PbRunResponse) response = run(sandbox, "true", &error);

    assert_no_error(error);
    assert_int_equal(response->exit_code, 60);
    assert_string_equal(response->sandbox->id, "sb-1");
    return response->created;
}

void change_leader(void)
{
    unsigned greetings = world.script.calls[METHOD_GREET];

    hub_step_down(world.hub);
    hub_lead(world.hub, "cluster", ++world.term);
    assert_soon(world.script.calls[METHOD_GREET] > greetings && scheduler_check(NULL));
}

int set_up(void **state)
{
    if (!world.hub)
        start_world();
    assert_soon(world.script.commands == 0);
    world.script = (struct script){ 0 };
    change_leader();
    assert_runs("web");
    world.script = (struct script){ 0 };
    return 0;
}

stream *start_hanging(void)
{
    stream *call = open_as(MEMBER_KEY, METHOD_RUN_STREAM);
    PbRunRequest request = PB_INIT(RunRequest);
    PbRunInput input = PB_INIT(RunInput);

    request.sandbox = "web";
    request.cmd = "hang";
    input.input_case = PB_RUN_INPUT_START;
    input.start = &request;
    assert_true(stream_send_pb(call, &input, NULL));
    g_autoptr(PbRunEvent) event = stream_expect(call, PB_TYPE(RunEvent), NULL);
    assert_int_equal(event->started->sandbox->state, PB_SANDBOX_STATE_RUNNING);
    return call;
}
