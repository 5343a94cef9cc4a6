#include "tests/unit/rpc/fixture.h"

#include <string.h>

#define PATIENCE_MS 30000

struct fixture fixture;

static bool serve(struct rpc_call *call, void *arg, GError **err)
{
    fixture.started++;
    bool ok = fixture.handler(call, err);
    fixture.last_code = error_code(*err);
    fixture.finished++;
    return ok;
}

static void set_rest(http_exchange *http)
{
    if (fixture.rest_ms)
        http->rest_until = now_ms() + fixture.rest_ms;
}

void start_server(const char *listen)
{
    g_autoptr(GError) error = NULL;

    fixture.server = rpc_server_start(
        &(struct rpc_server_config){ listen, fixture.node, serve, .refused = set_rest }, &error);
    assert_no_error(error);
    if (!fixture.address)
        fixture.address = g_strdup(rpc_server_address(fixture.server));
}

rpc_client *new_client(const identity *self, const char *server_name)
{
    g_autofree char *url = g_strconcat(self ? "https://" : "http://", fixture.address, NULL);

    return rpc_client_new(&(struct rpc_client_config){ url, self, server_name }, NULL);
}

sock *dial(void)
{
    int port = (int)g_ascii_strtoll(strchr(fixture.address, ':') + 1, NULL, 10);

    return sock_dial("127.0.0.1", port, NULL, NULL, NULL);
}

int set_up_plain(void **state)
{
    fixture.handler = echo;
    start_server("127.0.0.1:0");
    fixture.client = new_client(fixture.api, "n1" NODE_IDENTITY_SUFFIX);
    return 0;
}

int set_up_tls(void **state)
{
    fixture.authority = identity_new_authority("test", NULL);
    fixture.node = identity_issue(fixture.authority, "n1" NODE_IDENTITY_SUFFIX, NULL, NULL);
    fixture.api = identity_issue(fixture.authority, API_IDENTITY, NULL, NULL);
    return set_up_plain(state);
}

int tear_down(void **state)
{
    rpc_client_free(fixture.client);
    g_clear_pointer(&fixture.server, rpc_server_stop);
    identity_free(fixture.authority);
    identity_free(fixture.node);
    identity_free(fixture.api);
    g_free(fixture.address);
    fixture = (struct fixture){ 0 };
    return 0;
}

void await_count(const unsigned *counter, unsigned value)
{
    for (int64_t end = now_ms() + PATIENCE_MS; *counter < value && now_ms() < end;)
        fiber_sleep(2, NULL);
    assert_int_equal(*counter, value);
}

void await_stall(const size_t *counter)
{
    int64_t end = now_ms() + PATIENCE_MS;

    for (size_t before = 0; *counter == 0 || *counter != before; fiber_sleep(100, NULL)) {
        assert_true(now_ms() < end);
        before = *counter;
    }
}

GBytes *zeros(size_t size)
{
    return g_bytes_new_take(g_malloc0(size), size);
}

bool echo(struct rpc_call *call, GError **err)
{
    for (;;) {
        g_autoptr(GBytes) message = NULL;

        if (!stream_recv(call->stream, &message, err))
            return false;
        if (!message)
            return true;
        if (!stream_send(call->stream, message, err))
            return false;
    }
}

bool flood(struct rpc_call *call, GError **err)
{
    g_autoptr(GBytes) chunk = zeros(CHUNK);

    while (stream_send(call->stream, chunk, err))
        fixture.sent += CHUNK;
    return false;
}

bool stall(struct rpc_call *call, GError **err)
{
    return fiber_sleep(NO_DEADLINE, err);
}
