#include "tests/unit/intercept/scene.h"

#include <sys/socket.h>
#include <unistd.h>

#include "common/loop/io.h"

#define PATIENCE_MS 30000
#define PEEKED_SIZE 50

struct scene scene;

static identity *tenant_ca, *public_ca;
static fiber *gateway;
static int guest_ends[2], server_ends[2];

static void record(PbEgressEvent *event, void *arg)
{
    g_string_append_printf(scene.events, "%s %s:%u [%s] %s %s: %s\n",
                           event->allowed ? "allowed" : "refused", event->name, event->port,
                           event->grant, event->method, event->path, event->reason);
}

static void run_gateway(void *arg)
{
    char seen[PEEKED_SIZE];
    struct handover connection = { guest_ends[1], server_ends[0], seen, sizeof seen, "a.test",
                                   443,           record };
    g_autoptr(io) guest = io_new(guest_ends[1], NULL);

    if (io_read(guest, seen, &connection.seen_size, NULL))
        intercept(scene.interceptor, &connection);
    close(server_ends[0]);
}

static void greet_gateway(void *secure)
{
    scene.server = sock_accept(server_ends[1], secure, NULL);
}

static void disconnect(void)
{
    fiber_stop(g_steal_pointer(&gateway));
    g_clear_pointer(&scene.guest, sock_close);
    g_clear_pointer(&scene.server, sock_close);
}

void scene_connect(void)
{
    g_auto(fiber_scope) patience = fiber_limit(PATIENCE_MS);
    g_autoptr(identity) shown = identity_issue(scene.server_is_trusted ? public_ca : tenant_ca,
                                               scene.server_name, NULL, NULL);
    g_autoptr(tls) server = tls_server_new(shown, true, NULL);
    g_autoptr(GError) error = NULL;
    static tls *client;

    disconnect();
    if (!client)
        tls_keep_to_http1(client = tls_client_new(NULL, tenant_ca->certificate, NULL));
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, guest_ends), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, server_ends), 0);
    gateway = fiber_spawn(run_gateway, NULL);
    fiber *greeting = fiber_spawn(greet_gateway, server);
    scene.guest = sock_secure(guest_ends[0], client, "a.test", &error);
    fiber_join(greeting);
    assert_no_error(error);
}

void scene_update(void)
{
    assert_true(interceptor_update(scene.interceptor, scene.interception, NULL));
}

int scene_begin(void **state)
{
    static PbGrantTarget target, *targets = &target;
    static PbGrant grant;
    static PbCredential credential, *credentials[2];
    static PbInterception interception;
    static identity *leaf;

    if (!leaf) {
        tenant_ca = identity_new_authority("tenant", NULL);
        public_ca = identity_new_authority("public", NULL);
        leaf = identity_issue(tenant_ca, "a.test", NULL, NULL);
        assert_true(intercept_trust(public_ca->certificate, NULL));
    }
    target = (PbGrantTarget){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(GrantTarget)), "a.test", 443,
                              "Authorization", "Bearer {value}" };
    grant = (PbGrant){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Grant)), "api", .n_targets = 1, &targets,
                       .placeholder = PLACEHOLDER };
    credential = (PbCredential){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Credential)), &grant, SECRET,
                                 leaf->certificate, leaf->key };
    *credentials = &credential;
    interception =
        (PbInterception){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Interception)), "", 1, credentials };
    scene = (struct scene){ interceptor_new(), &interception, "a.test", true,
                            .events = g_string_new(NULL) };
    scene_update();
    scene_connect();
    return 0;
}

int scene_end(void **state)
{
    interceptor_free(scene.interceptor);
    disconnect();
    g_string_free(scene.events, TRUE);
    return 0;
}

void say(sock *from, const char *text)
{
    g_auto(fiber_scope) patience = fiber_limit(PATIENCE_MS);

    assert_true(sock_write(from, text, strlen(text), NULL));
}

void hear(sock *at, const char *text)
{
    g_auto(fiber_scope) patience = fiber_limit(PATIENCE_MS);
    g_autofree char *heard = g_malloc0(strlen(text) + 1);

    for (size_t done = 0, size; (size = strlen(text) - done); done += size)
        if (!g_str_has_prefix(text, heard) || !sock_read(at, heard + done, &size, NULL))
            break;
    assert_string_equal(heard, text);
}

const char *hear_rest(sock *at)
{
    g_auto(fiber_scope) patience = fiber_limit(PATIENCE_MS);
    g_autoptr(GError) error = NULL;
    static char heard[4096];
    size_t done = 0;

    for (size_t size; size = sizeof heard - 1 - done, sock_read(at, heard + done, &size, &error);)
        done += size;
    heard[done] = '\0';
    assert_int_equal(error_code(error), CODE_UNAVAILABLE);
    return heard;
}
