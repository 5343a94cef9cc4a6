/* Our client against our server, each story in plain text and under mutual TLS. */
#include <string.h>

#include "tests/unit/rpc/fixture.h"

static stream *open_call(void)
{
    g_autoptr(GError) error = NULL;
    stream *call = rpc_open(fixture.client, METHOD_ATTACH, NULL, &error);

    assert_no_error(error);
    return call;
}

static void assert_echoes(stream *call, GBytes *message)
{
    g_autoptr(GBytes) reply = NULL;

    assert_true(stream_send(call, message, NULL));
    assert_true(stream_recv(call, &reply, NULL));
    assert_true(reply && g_bytes_equal(reply, message));
}

static void assert_ends(stream *call, enum code code, const char *part)
{
    GError *error = NULL;
    GBytes *reply = NULL;

    stream_recv(call, &reply, &error);
    assert_null(reply);
    if (code == CODE_OK)
        assert_no_error(error);
    else
        assert_error(&error, code, part);
}

static void assert_a_call_works(void)
{
    g_autoptr(GBytes) message = zeros(4 << 20);

    fixture.handler = echo;
    g_autoptr(stream) call = open_call();
    assert_echoes(call, message);
    stream_end(call, NULL);
    assert_ends(call, CODE_OK, NULL);
}

static void messages_of_every_size_come_back_whole(void **state)
{
    const size_t sizes[] = { 0, 1, 16379, 16384, 65536, 512 << 10, MESSAGE_MAX };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(stream) call = open_call();

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        uint8_t *data = g_malloc(sizes[i]);

        for (size_t at = 0; at < sizes[i]; at++)
            data[at] = g_rand_int(random);
        g_autoptr(GBytes) message = g_bytes_new_take(data, sizes[i]);
        assert_echoes(call, message);
    }
    stream_end(call, NULL);
    assert_ends(call, CODE_OK, NULL);
}

static void a_message_too_large_to_send_ends_its_call(void **state)
{
    g_autoptr(GBytes) message = zeros(MESSAGE_MAX + 1);
    g_autoptr(stream) call = open_call();

    assert_false(stream_send(call, message, NULL));
    assert_ends(call, CODE_RESOURCE_EXHAUSTED, "send it in parts");
    assert_a_call_works();
}

static bool describe_call(struct rpc_call *call, GError **err)
{
    return fail(err, CODE_NOT_FOUND, "%s %s %s 100%% \xe2\x82\xac\r\nx: y", call->peer ?: "nobody",
                rpc_call_header(call, HEADER_TENANT), fiber_request_id());
}

static void context_goes_out_and_the_status_comes_back_unchanged(void **state)
{
    g_autofree char *expected = g_strconcat(fixture.api ? API_IDENTITY : "nobody",
                                            " acme r-1 100% \xe2\x82\xac\r\nx: y", NULL);

    fixture.handler = describe_call;
    fiber_set_request_id("r-1");
    g_autoptr(stream) call = rpc_open(fixture.client, METHOD_ATTACH,
                                      (const char *[]){ HEADER_TENANT, "acme", NULL }, NULL);
    assert_ends(call, CODE_NOT_FOUND, expected);
    assert_false(rpc_was_cut_off(call));
}

static void a_stalled_reader_holds_back_its_sender_and_nobody_else(void **state)
{
    fixture.handler = flood;
    stream *stalled = open_call();

    await_stall(&fixture.sent);
    assert_in_range(fixture.sent, 1, 1 << 20);
    assert_a_call_works();
    stream_close(stalled);
    await_count(&fixture.finished, 2);
    assert_int_equal(fixture.last_code, CODE_CANCELED);
}

static void a_stalled_handler_holds_back_its_caller_and_is_still_cancelled(void **state)
{
    GError *error = NULL;

    fixture.handler = stall;
    stream *stalled = open_call();
    fiber_scope outer = fiber_limit(300);
    flood(&(struct rpc_call){ .stream = stalled }, &error);
    fiber_scope_end(&outer);
    assert_error(&error, CODE_DEADLINE_EXCEEDED, "");
    assert_in_range(fixture.sent, 1, 1 << 20);
    assert_a_call_works();
    g_clear_pointer(&fixture.client, rpc_client_free);
    await_count(&fixture.finished, 2);
    assert_ends(stalled, CODE_UNAVAILABLE, "closed");
    stream_close(stalled);
}

static bool answer_without_reading(struct rpc_call *call, GError **err)
{
    g_autoptr(GBytes) reply = zeros(CHUNK);

    return stream_send(call->stream, reply, err);
}

static void a_callee_that_finishes_early_still_delivers(void **state)
{
    g_autoptr(GBytes) reply = NULL;

    fixture.handler = answer_without_reading;
    g_autoptr(stream) call = open_call();
    flood(&(struct rpc_call){ .stream = call }, NULL);
    /* Long enough for the server to have reset the stream too. */
    fiber_sleep(1200, NULL);
    assert_true(stream_recv(call, &reply, NULL));
    assert_int_equal(g_bytes_get_size(reply), CHUNK);
    assert_ends(call, CODE_OK, NULL);
}

static void the_deadline_reaches_the_handler(void **state)
{
    assert_a_call_works();
    fixture.handler = stall;
    fiber_scope outer = fiber_limit(50);
    stream *call = open_call();
    fiber_scope_end(&outer);
    assert_ends(call, CODE_DEADLINE_EXCEEDED, "deadline");
    stream_close(call);
}

static void more_calls_than_one_connection_carries_all_run_at_once(void **state)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func((GDestroyNotify)stream_close);

    fixture.handler = stall;
    while (calls->len < 250)
        g_ptr_array_add(calls, open_call());
    await_count(&fixture.started, 250);
    g_ptr_array_set_size(calls, 0);
    await_count(&fixture.finished, 250);
    assert_a_call_works();
}

static void calls_dropped_before_they_are_sent_leave_nothing_behind(void **state)
{
    assert_a_call_works();
    for (int i = 0; i < 50; i++)
        stream_close(open_call());
    assert_a_call_works();
    assert_int_equal(fixture.started, 2);
}

static void a_restarted_server_fails_open_calls_but_not_the_next(void **state)
{
    GError *error = NULL;

    fixture.handler = stall;
    g_autoptr(stream) call = open_call();
    await_count(&fixture.started, 1);
    rpc_server_stop(fixture.server);
    start_server(fixture.address);
    assert_a_call_works();
    assert_ends(call, CODE_UNAVAILABLE, "lost the connection");
    assert_true(rpc_was_cut_off(call));
    g_clear_pointer(&fixture.server, rpc_server_stop);
    assert_null(rpc_open(fixture.client, METHOD_ATTACH, NULL, &error));
    assert_error(&error, CODE_UNAVAILABLE, "refused");
}

static void assert_public_request_refused(const void *data, size_t size, enum code code,
                                          const char *part)
{
    g_autoptr(stream) call = rpc_open(fixture.client, METHOD_RUN, NULL, NULL);
    g_autoptr(GBytes) request = g_bytes_new(data, size);

    assert_true(stream_send(call, request, NULL));
    assert_ends(call, code, part);
}

static void a_public_request_is_screened(void **state)
{
    g_autoptr(GString) entries = g_string_new(NULL);

    assert_public_request_refused("\x22\x03x\0y", 5, CODE_INVALID_ARGUMENT, "RunRequest.cmd");
    assert_public_request_refused("\x1a\x03\x0a\x01\xff", 5, CODE_INVALID_ARGUMENT,
                                  "Settings.template must be UTF-8");
    assert_public_request_refused("\x1a\0\x1a\0", 4, CODE_INVALID_ARGUMENT, "comes twice");
    assert_public_request_refused("\x22\x7f", 2, CODE_INVALID_ARGUMENT, "not a valid");
    while (entries->len < 1 << 20)
        g_string_append_len(entries, "\x32\0", 2);
    assert_public_request_refused(entries->str, entries->len, CODE_RESOURCE_EXHAUSTED, "values");
}

static void tls_refuses_the_wrong_name_and_the_wrong_authority(void **state)
{
    g_autoptr(identity) other = identity_new_authority("other", NULL);
    g_autoptr(identity) stranger = identity_issue(other, API_IDENTITY, NULL, NULL);
    g_autoptr(rpc_client) misnamed = new_client(fixture.api, "n2" NODE_IDENTITY_SUFFIX);
    g_autoptr(rpc_client) distrustful = new_client(stranger, fixture.node->name);
    GError *error = NULL;

    assert_null(rpc_open(misnamed, METHOD_ATTACH, NULL, &error));
    assert_error(&error, CODE_UNAVAILABLE, "hostname mismatch");
    assert_null(rpc_open(distrustful, METHOD_ATTACH, NULL, &error));
    assert_error(&error, CODE_UNAVAILABLE, "certificate");

    g_free(stranger->ca);
    stranger->ca = g_strdup(fixture.api->ca);
    g_autoptr(rpc_client) distrusted = new_client(stranger, fixture.node->name);
    g_autoptr(stream) call = rpc_open(distrusted, METHOD_ATTACH, NULL, NULL);
    assert_ends(call, CODE_UNAVAILABLE, "lost the connection");
    assert_int_equal(fixture.started, 0);
}

static void bad_addresses_and_headers_are_explained(void **state)
{
    GError *error = NULL;

    assert_null(rpc_client_new(&(struct rpc_client_config){ "127.0.0.1:1" }, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "http://HOST");
    assert_null(rpc_server_start(&(struct rpc_server_config){ "8080" }, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "HOST:PORT");
    assert_null(rpc_server_start(&(struct rpc_server_config){ "0.0.0.0:0" }, &error));
    assert_error(&error, CODE_FAILED_PRECONDITION, "plain text");
    assert_null(rpc_server_start(&(struct rpc_server_config){ fixture.address }, &error));
    assert_error(&error, CODE_INTERNAL, "in use");
    assert_null(rpc_open(fixture.client, METHOD_RUN, (const char *[]){ "a", "\n", NULL }, &error));
    assert_error(&error, CODE_INVALID_ARGUMENT, "control character");
}

static bool refuse(struct rpc_call *call, GError **err)
{
    return fail(err, CODE_UNAUTHENTICATED, "no key");
}

static void refused_calls_that_are_left_open_crowd_nobody_out(void **state)
{
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func((GDestroyNotify)stream_close);

    fixture.handler = refuse;
    /* More than the server has room for. */
    while (calls->len < 8300) {
        for (int i = 0; i < 100; i++)
            g_ptr_array_add(calls, open_call());
        for (unsigned i = calls->len - 100; i < calls->len; i++)
            assert_ends(calls->pdata[i], CODE_UNAUTHENTICATED, "no key");
    }
    assert_a_call_works();
}

static bool refuse_all(struct rpc_call *call, GError **err)
{
    return fail(err, CODE_UNAUTHENTICATED, "no key");
}

static void a_refused_connection_is_not_read_while_it_rests(void **state)
{
    rpc_client *resting = fixture.client;

    fixture.handler = refuse_all;
    fixture.rest_ms = 3600000;
    g_autoptr(stream) refused = open_call();
    assert_ends(refused, CODE_UNAUTHENTICATED, "no key");
    g_autoptr(stream) next = open_call();
    fixture.client = new_client(NULL, NULL);
    assert_a_call_works();
    assert_a_call_works();
    assert_int_equal(fixture.started, 3);
    rpc_client_free(g_steal_pointer(&fixture.client));
    fixture.client = resting;
}

#define TLS(test) cmocka_unit_test_setup_teardown(test, set_up_tls, tear_down)
#define BOTH(test) PLAIN(test), TLS(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        BOTH(messages_of_every_size_come_back_whole),
        BOTH(a_message_too_large_to_send_ends_its_call),
        BOTH(context_goes_out_and_the_status_comes_back_unchanged),
        BOTH(a_stalled_reader_holds_back_its_sender_and_nobody_else),
        BOTH(a_stalled_handler_holds_back_its_caller_and_is_still_cancelled),
        BOTH(a_callee_that_finishes_early_still_delivers),
        BOTH(the_deadline_reaches_the_handler),
        BOTH(more_calls_than_one_connection_carries_all_run_at_once),
        BOTH(calls_dropped_before_they_are_sent_leave_nothing_behind),
        BOTH(a_restarted_server_fails_open_calls_but_not_the_next),
        PLAIN(a_refused_connection_is_not_read_while_it_rests),
        PLAIN(a_public_request_is_screened),
        PLAIN(refused_calls_that_are_left_open_crowd_nobody_out),
        TLS(tls_refuses_the_wrong_name_and_the_wrong_authority),
        PLAIN(bad_addresses_and_headers_are_explained),
    };

    return run_tests_on_loop(tests);
}
