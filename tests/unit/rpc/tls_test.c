/* Whom a client without an identity believes, and which certificate a server shows. */
#include "tests/unit/support.h"

#include "common/rpc/client.h"
#include "common/rpc/server.h"

static bool answer(struct rpc_call *call, void *arg, GError **err)
{
    return stream_send_pb(call->stream, &(PbKey)PB_INIT(Key), err);
}

static struct rpc_server *serve_as(const identity *self, bool open_to_all)
{
    return rpc_server_start(
        &(struct rpc_server_config){ "127.0.0.1:0", self, answer, .open_to_all = open_to_all },
        NULL);
}

/* On a new connection. name is NULL for the server's address. */
static GError *call(const struct rpc_server *server, const char *name, const char *ca)
{
    g_autofree char *url = g_strconcat("https://", rpc_server_address(server), NULL);
    GError *error = NULL;
    g_autoptr(rpc_client) client =
        rpc_client_new(&(struct rpc_client_config){ url, NULL, name, ca }, &error);
    g_autoptr(stream) s = client ? rpc_open(client, METHOD_WHO_AM_I, NULL, &error) : NULL;

    if (s)
        pb_free(stream_unary(s, &(PbWhoAmIRequest)PB_INIT(WhoAmIRequest), PB_TYPE(Key), &error));
    return error;
}

static void assert_fails(GError *error, enum code code, const char *part)
{
    assert_error(&error, code, part);
}

static void the_authority_and_the_host_are_checked_and_a_renewal_is_served(void **state)
{
    g_autoptr(identity) ours = identity_new_authority("ours", NULL);
    g_autoptr(identity) other = identity_new_authority("other", NULL);
    g_autoptr(identity) self = identity_issue(ours, "a.test", NULL, NULL);
    g_autoptr(identity) renewed =
        identity_issue(ours, "a.test", (const char *[]){ "127.0.0.1", NULL }, NULL);
    g_autofree char *bundle = g_strconcat(other->ca, ours->ca, NULL);
    struct rpc_server *server = serve_as(self, true);

    assert_null(call(server, "a.test", bundle));
    assert_fails(call(server, "a.test", NULL), CODE_UNAVAILABLE, "certificate");
    assert_fails(call(server, "a.test", other->ca), CODE_UNAVAILABLE, "certificate");
    assert_fails(call(server, "a.test", "junk"), CODE_INVALID_ARGUMENT, "PEM");
    assert_fails(call(server, "b.test", ours->ca), CODE_UNAVAILABLE, "hostname mismatch");
    assert_fails(call(server, NULL, ours->ca), CODE_UNAVAILABLE, "IP address mismatch");

    identity old = *self;
    *self = *renewed;
    *renewed = old;
    self->generation = old.generation + 1;
    assert_null(call(server, NULL, ours->ca));
    rpc_server_stop(server);
}

static void a_clusters_own_port_still_needs_a_certificate(void **state)
{
    g_autoptr(identity) ours = identity_new_authority("ours", NULL);
    g_autoptr(identity) self = identity_issue(ours, "a.test", NULL, NULL);
    struct rpc_server *server = serve_as(self, false);

    assert_fails(call(server, "a.test", ours->ca), CODE_UNAVAILABLE, "");
    rpc_server_stop(server);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_authority_and_the_host_are_checked_and_a_renewal_is_served),
        cmocka_unit_test(a_clusters_own_port_still_needs_a_certificate),
    };

    return run_tests_on_loop(tests);
}
