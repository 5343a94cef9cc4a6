/* Peers that connect and then say nothing. These wait for real timeouts, so they share one wait. */
#include "tests/unit/rpc/fixture.h"

#include <string.h>

#include "common/base/fd.h"
#include "common/http/address.h"

static void silent_peers_are_dropped_but_a_quiet_call_is_not(void **state)
{
    g_auto(fiber_scope) patience = fiber_limit(60000);
    g_autoptr(addresses) loopback = address_resolve("127.0.0.1", 0, NULL);
    scoped_fd int deaf = socket(AF_INET, SOCK_STREAM, 0);
    g_autoptr(GBytes) message = zeros(1);
    g_autoptr(GBytes) reply = NULL;
    GError *error = NULL;
    char byte;

    assert_int_equal(bind(deaf, loopback->ai_addr, loopback->ai_addrlen), 0);
    assert_int_equal(listen(deaf, 1), 0);
    g_autofree char *address = address_of_socket(deaf);
    g_autofree char *url = g_strconcat("http://", address, NULL);
    g_autoptr(rpc_client) client = rpc_client_new(&(struct rpc_client_config){ url }, NULL);
    g_autoptr(stream) unanswered = rpc_open(client, METHOD_ATTACH, NULL, NULL);
    g_autoptr(stream) quiet = rpc_open(fixture.client, METHOD_ATTACH, NULL, NULL);
    g_autoptr(sock) dawdler = dial();

    assert_true(sock_write(dawdler, "POST / HT", strlen("POST / HT"), NULL));
    assert_false(stream_recv(unanswered, &reply, &error));
    assert_error(&error, CODE_UNAVAILABLE, "no answer");
    assert_false(sock_read(dawdler, &byte, &(size_t){ 1 }, &error));
    assert_error(&error, CODE_UNAVAILABLE, "closed");
    assert_true(stream_send(quiet, message, NULL));
    assert_true(stream_recv(quiet, &reply, NULL));
    assert_non_null(reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = { PLAIN(silent_peers_are_dropped_but_a_quiet_call_is_not) };

    return run_tests_on_loop(tests);
}
