/* Connect over HTTP/1, byte by byte. */
#include "tests/unit/rpc/fixture.h"

#include <string.h>

#include "common/rpc/aside.h"

#define RUN "POST /paddock.v1.SandboxService/Run HTTP/1.1\r\n"
#define RUN_JSON RUN "Content-Type: application/json\r\n"
#define STREAM_JSON                                                                                \
    "POST /paddock.v1.SandboxService/RunStream HTTP/1.1\r\n"                                       \
    "Content-Type: application/connect+json\r\n"
#define STREAM_PROTO                                                                               \
    "POST /paddock.cluster.v1.Commands/Attach HTTP/1.1\r\n"                                        \
    "Content-Type: application/connect+proto\r\nTransfer-Encoding: chunked\r\n\r\n"

#define say(socket, literal) assert_true(sock_write(socket, literal, sizeof(literal) - 1, NULL))

/* Reads up to and including the text, which must come. A NUL reads as '0'. */
static void hear(sock *socket, const char *text)
{
    g_auto(fiber_scope) limit = fiber_limit(30000);
    g_autoptr(GString) heard = g_string_new(NULL);
    char byte;

    while (!g_str_has_suffix(heard->str, text)) {
        if (!sock_read(socket, &byte, &(size_t){ 1 }, NULL))
            assert_string_equal(heard->str, text);
        g_string_append_c(heard, byte ?: '0');
    }
}

static bool say_cmd(struct rpc_call *call, GError **err)
{
    g_autoptr(PbRunRequest) request = stream_expect(call->stream, PB_TYPE(RunRequest), err);
    PbRunResponse response = PB_INIT(RunResponse);

    response.stdout = request ? request->cmd : NULL;
    return request && stream_send_pb(call->stream, &response, err);
}

static void one_connection_carries_requests_in_every_framing(void **state)
{
    g_autoptr(sock) socket = dial();

    fixture.handler = say_cmd;
    say(socket,
        RUN_JSON "X-Request-Id: r-1\r\nContent-Length: 11\r\n\r\n{\"cmd\":\"a\"}" RUN_JSON
                 "Transfer-Encoding: chunked\r\n\r\n3\r\n{\"c\r\n8\r\nmd\":\"b\"}\r\n0\r\n\r\n");
    hear(socket, "x-request-id: r-1\r\ncontent-length: 14\r\n\r\n{\"stdout\":\"a\"}");
    hear(socket, "{\"stdout\":\"b\"}");
    say(socket, RUN "Content-Type: application/proto\r\nExpect: 100-continue\r\n"
                    "Content-Length: 3\r\n\r\n");
    hear(socket, "HTTP/1.1 100 Continue\r\n\r\n");
    say(socket, "\x22\x01z");
    hear(socket, "\r\n\r\n\x1a\x01z");
}

static void say_large(sock *socket, const char *ending)
{
    g_autofree char *filler = g_strnfill(2 * CHUNK, 'x');
    g_autofree char *body = g_strconcat("{\"cmd\":\"", filler, ending, NULL);
    g_autofree char *request =
        g_strdup_printf(RUN_JSON "Content-Length: %zu\r\n\r\n%s", strlen(body), body);

    assert_true(sock_write(socket, request, strlen(request), NULL));
}

static bool hold_until_opened(void *gate, GError **err)
{
    return g_async_queue_pop(gate);
}

static void occupy_the_thread(void *gate)
{
    assert_true(run_aside(ASIDE_BYTES_MIN, hold_until_opened, gate, NULL));
}

static void large_json_waits_for_its_thread_and_small_calls_pass_it(void **state)
{
    g_autoptr(GAsyncQueue) gate = g_async_queue_new();
    fiber *occupier = fiber_spawn(occupy_the_thread, gate);
    g_autoptr(sock) large = dial();
    g_autoptr(sock) broken = dial();
    g_autoptr(sock) small = dial();
    sock *impatient = dial();

    fixture.handler = say_cmd;
    say_large(large, "end\"}");
    say_large(broken, "\"]");
    say_large(impatient, "\"}");
    await_count(&fixture.started, 3);
    say(small, RUN_JSON "Content-Length: 11\r\n\r\n{\"cmd\":\"a\"}");
    hear(small, "{\"stdout\":\"a\"}");
    sock_close(impatient);
    await_count(&fixture.finished, 2);
    assert_int_not_equal(fixture.last_code, CODE_OK);
    assert_false(sock_has_input(large));
    g_async_queue_push(gate, gate);
    fiber_join(occupier);
    hear(broken, "not valid JSON");
    hear(large, "{\"stdout\":\"xxx");
}

static void what_is_not_a_good_call_is_refused_with_the_reason(void **state)
{
    static const char *const cases[][3] = {
        { "GET / HTTP/1.1\r\n\r\n", "1.1 404", "there is no method /" },
        { "GET /paddock.v1.SandboxService/Run?x HTTP/1.0\r\n\r\n", "1.1 405", "allow: POST" },
        { RUN "\r\n", "1.1 415", "accept-post: application/json" },
        { RUN "Content-Type: application/connect+json\r\n\r\n", "1.1 415", "Content-Type" },
        { RUN "Content-Type: application/grpc\r\n\r\n", "1.1 505", "needs HTTP/2" },
        { RUN_JSON "Content-Encoding: gzip\r\n\r\n", "1.1 501", "only identity" },
        { RUN_JSON "Connect-Timeout-Ms: soon\r\n\r\n", "1.1 400", "not a timeout" },
        { RUN_JSON "Connect-Protocol-Version: 2\r\n\r\n", "1.1 400", "must be 1" },
        { RUN_JSON "Connect-Timeout-Ms: 20\r\nContent-Length: 1\r\n\r\n", "1.1 504",
          "\"code\":\"deadline_exceeded\"" },
        { RUN_JSON "Content-Length: 99999999\r\n\r\n", "1.1 429", "is over 10 MiB" },
        { RUN_JSON "Content-Length: 1\r\n\r\n{", "1.1 400", "not valid JSON" },
        { RUN_JSON "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "1.1 400",
          "not valid HTTP" },
        { RUN_JSON "A: b\rc\r\n\r\n", "1.1 400", "not valid HTTP" },
        { STREAM_JSON "Content-Length: 6\r\n\r\n{    }", "1.1 200", "must follow a zero byte" },
        { STREAM_JSON "Content-Length: 2\r\n\r\n{}", "1.1 200", "middle of a message" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(sock) socket = dial();

        assert_true(sock_write(socket, cases[i][0], strlen(cases[i][0]), NULL));
        hear(socket, cases[i][1]);
        hear(socket, cases[i][2]);
    }
}

static void endless_headers_and_oversize_messages_are_refused(void **state)
{
    g_autofree char *padding = g_strnfill(CHUNK, 'x');
    g_autoptr(sock) heady = dial();
    g_autoptr(sock) bulky = dial();

    say(heady, RUN "X-Padding: ");
    assert_true(sock_write(heady, padding, CHUNK, NULL));
    hear(heady, "1.1 431");
    say(bulky, STREAM_PROTO "5\r\n\0\xff\xff\xff\xff\r\n");
    hear(bulky, "{\"error\":{\"code\":\"resource_exhausted\"");
}

static void a_stream_flows_both_ways_and_ends_with_its_status(void **state)
{
    g_autoptr(sock) socket = dial();

    say(socket, STREAM_PROTO "7\r\n\0\0\0\0\2hi\r\n");
    hear(socket, "\r\n\r\n7\r\n0000\2hi\r\n");
    say(socket, "0\r\n\r\n");
    hear(socket, "\002000\002{}\r\n0\r\n\r\n");
}

static bool turn_away(struct rpc_call *call, GError **err)
{
    return fail(err, CODE_UNAUTHENTICATED, "%zu", strlen(fiber_request_id()));
}

static void a_refused_client_may_finish_sending_before_it_reads(void **state)
{
    g_autoptr(GBytes) body = zeros(8000000);
    g_autoptr(sock) socket = dial();

    fixture.handler = turn_away;
    say(socket, RUN_JSON "X-Request-Id: a b\r\nContent-Length: 8000000\r\n\r\n");
    assert_true(sock_write(socket, g_bytes_get_data(body, NULL), 8000000, NULL));
    hear(socket, "1.1 401");
    hear(socket, "connection: close\r\n\r\n{\"code\":\"unauthenticated\",\"message\":\"24\"}");
}

static void a_refusal_is_held_back_while_its_sender_rests(void **state)
{
    g_autoptr(sock) resting = dial();
    g_autoptr(sock) other = dial();

    fixture.handler = turn_away;
    fixture.rest_ms = 3600000;
    say(resting, RUN_JSON "\r\n");
    await_count(&fixture.finished, 1);
    fixture.rest_ms = 1;
    say(other, "GET / HTTP/1.1\r\n\r\n");
    hear(other, "1.1 404");
    assert_false(sock_has_input(resting));
}

static void hanging_up_cancels_a_handler_that_is_held_back(void **state)
{
    sock *socket = dial();

    fixture.handler = flood;
    say(socket, STREAM_PROTO);
    await_stall(&fixture.sent);
    assert_in_range(fixture.sent, 1, 32 << 20);
    sock_close(socket);
    await_count(&fixture.finished, 1);
}

static void hanging_up_is_noticed_behind_a_body_that_is_not_read(void **state)
{
    g_autoptr(GBytes) body = zeros(540000);
    sock *socket = dial();

    fixture.handler = stall;
    say(socket, RUN_JSON "Content-Length: 8000000\r\n\r\n");
    assert_true(sock_write(socket, g_bytes_get_data(body, NULL), 540000, NULL));
    sock_close(socket);
    await_count(&fixture.finished, 1);
    assert_int_equal(fixture.last_code, CODE_CANCELED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PLAIN(one_connection_carries_requests_in_every_framing),
        PLAIN(large_json_waits_for_its_thread_and_small_calls_pass_it),
        PLAIN(what_is_not_a_good_call_is_refused_with_the_reason),
        PLAIN(endless_headers_and_oversize_messages_are_refused),
        PLAIN(a_stream_flows_both_ways_and_ends_with_its_status),
        PLAIN(a_refused_client_may_finish_sending_before_it_reads),
        PLAIN(a_refusal_is_held_back_while_its_sender_rests),
        PLAIN(hanging_up_cancels_a_handler_that_is_held_back),
        PLAIN(hanging_up_is_noticed_behind_a_body_that_is_not_read),
    };

    return run_tests_on_loop(tests);
}
