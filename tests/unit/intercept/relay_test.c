#include "common/grant/interception.h"
#include "tests/unit/intercept/scene.h"

#define GET "GET /v1?q=1 HTTP/1.1\r\n" HOST
#define POST "POST /v1 HTTP/1.1\r\n" HOST
#define CHUNKED "Transfer-Encoding: chunked\r\n"
#define STARS "******************"

#define assert_holds(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

static void exchange(const char *sent, const char *arrives)
{
    say(scene.guest, sent);
    hear(scene.server, arrives);
    say(scene.server, NO_CONTENT);
    hear(scene.guest, NO_CONTENT);
}

static void assert_refused(const char *request, const char *status)
{
    scene_connect();
    say(scene.guest, request);
    assert_holds(hear_rest(scene.guest), status);
    sock_shutdown(scene.guest, SHUT_WR);
    assert_string_equal(hear_rest(scene.server), "");
}

static void the_secret_goes_in_its_header_and_nowhere_else(void **state)
{
    exchange(GET "Empty:\r\n\r\n", GET "Empty: \r\n" ADDED "\r\n");
    exchange(GET "authorization: Bearer mine\r\nAuthorization: x" PLACEHOLDER "\r\n\r\n",
             GET ADDED "\r\n");
    exchange(GET "Authorization: token " PLACEHOLDER "\r\nAccept-Encoding: gzip\r\n\r\n",
             GET "Authorization: token " SECRET "\r\nAccept-Encoding: identity\r\n\r\n");
    exchange(POST "X-Other: " PLACEHOLDER "\r\nContent-Length: 17\r\n\r\n" PLACEHOLDER,
             POST "X-Other: " PLACEHOLDER "\r\n" ADDED "Content-Length: 17\r\n\r\n" PLACEHOLDER);
    assert_string_equal(scene.events->str, "allowed a.test:443 [api] GET /v1: \n"
                                           "allowed a.test:443 [api] GET /v1: \n"
                                           "allowed a.test:443 [api] GET /v1: \n"
                                           "allowed a.test:443 [api] POST /v1: \n");
}

static void a_basic_password_that_comes_a_byte_at_a_time_is_replaced_and_not_echoed(void **state)
{
    g_autofree char *given = g_base64_encode((const uint8_t *)"me:" PLACEHOLDER, 20);
    g_autofree char *real = g_base64_encode((const uint8_t *)"me:" SECRET, 21);
    g_autofree char *sent = g_strconcat(GET "Authorization: Basic ", given, "\r\n\r\n", NULL);
    g_autofree char *arrives = g_strconcat(GET "Authorization: Basic ", real, "\r\n", NULL);

    for (const char *next = sent; *next; next++) {
        say(scene.guest, (char[]){ *next, 0 });
        fiber_sleep(1, NULL);
    }
    hear(scene.server, arrives);
    say(scene.server, "HTTP/1.1 200 OK\r\nContent-Length: 28\r\n\r\n");
    say(scene.server, real);
    hear(scene.guest, "HTTP/1.1 200 OK\r\nContent-Length: 28\r\n\r\n" STARS "**********");
}

static void a_request_for_another_host_or_of_unclear_length_is_never_sent(void **state)
{
    static const char *const cases[][2] = {
        { "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n", " 421 " },
        { "GET / HTTP/1.1\r\nHost: a.test.b.test\r\n\r\n", " 421 " },
        { "GET / HTTP/1.1\r\nHost: a.test:8443\r\n\r\n", " 421 " },
        { "GET / HTTP/1.1\r\nHost: b.test\r\n" HOST "\r\n", " 421 " },
        { "GET / HTTP/1.0\r\n\r\n", " 421 " },
        { "GET https://b.test/ HTTP/1.1\r\n" HOST "\r\n", " 400 " },
        { "TRACE / HTTP/1.1\r\n" HOST "\r\n", " 405 " },
        { "CONNECT b.test:443 HTTP/1.1\r\n" HOST "\r\n", " 405 " },
        { "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", " 400 " },
        { POST CHUNKED "Content-Length: 5\r\n\r\n0\r\n\r\n", " 400 " },
        { POST "Content-Length: 5\r\n" CHUNKED "\r\n0\r\n\r\n", " 400 " },
        { POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab", " 400 " },
        { POST "Content-Length: +1\r\n\r\na", " 400 " },
        { POST "Content_Length: 1\r\n\r\na", " 400 " },
        { POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", " 400 " },
        { POST "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n", " 400 " },
        { POST "X: a\rContent-Length: 1\r\n\r\n", " 400 " },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
    assert_null(strstr(scene.events->str, "allowed"));
    scene_connect();
    exchange("GET /v1?q=1 HTTP/1.1\r\nHost: A.Test.:443\r\nX-Forwarded-Host: b.test\r\n\r\n",
             GET ADDED "\r\n");
    say(scene.guest, "GET / HTTP/1.1\r\nHost: b.test\r\n\r\n");
    assert_holds(hear_rest(scene.guest), "the Host header is not the TLS server name");
}

static void rules_are_checked_for_each_request(void **state)
{
    PbGrant *grant = (*scene.interception->credentials)->grant;

    grant->rules = (char *[]){ "allow GET /v1/**" };
    grant->n_rules = 1;
    scene_update();
    exchange(GET "\r\n", GET ADDED "\r\n");
    assert_refused(POST "\r\n", " 403 ");
    assert_refused(GET "X-HTTP-Method-Override: DELETE\r\n\r\n", " 403 ");
    assert_holds(scene.events->str, "refused a.test:443 [api] POST /v1: no rule of the grant");
}

static void of_two_grants_for_one_header_the_placeholder_chooses(void **state)
{
    PbCredential second = **scene.interception->credentials;
    PbGrant grant = *second.grant;

    grant.name = grant.placeholder = "other";
    second.grant = &grant;
    second.secret = "second-secret";
    scene.interception->credentials[scene.interception->n_credentials++] = &second;
    scene_update();
    exchange(GET "\r\n", GET ADDED "\r\n");
    exchange(GET "Authorization: Bearer other\r\n\r\n",
             GET "Authorization: Bearer second-secret\r\nAccept-Encoding: identity\r\n\r\n");
}

static void an_unverified_server_gets_nothing(void **state)
{
    for (int trusted = 0; trusted < 2; trusted++) {
        scene.server_is_trusted = trusted;
        scene.server_name = trusted ? "b.test" : "a.test";
        scene_connect();
        assert_null(scene.server);
        say(scene.guest, GET "\r\n");
        assert_holds(hear_rest(scene.guest), "paddock: the server could not be verified");
    }
    assert_holds(scene.events->str, "hostname mismatch");
}

static void bodies_stream_both_ways_after_a_continue(void **state)
{
    say(scene.guest, POST "Expect: 100-continue\r\n" CHUNKED "\r\n");
    hear(scene.server, POST "Expect: 100-continue\r\n" ADDED CHUNKED "\r\n");
    say(scene.server, "HTTP/1.1 100 Continue\r\n\r\n");
    hear(scene.guest, "HTTP/1.1 100 Continue\r\n\r\n");
    say(scene.guest, "3;x=y\r\none\r\n");
    hear(scene.server, "3\r\none\r\n");
    say(scene.server, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n9\r\ndata: 1\n\n\r\n");
    hear(scene.guest, "HTTP/1.1 200 OK\r\n" CHUNKED "\r\n9\r\ndata: 1\n\n\r\n");
    say(scene.guest, "0\r\nHost: b.test\r\n\r\n"
                     "HEAD / HTTP/1.1\r\n" HOST "\r\n" GET "\r\n");
    hear(scene.server, "0\r\n\r\n");
    say(scene.server, "0\r\nSum: " SECRET "\r\n\r\n");
    hear(scene.guest, "0\r\nSum: " STARS "\r\n\r\n");
    hear(scene.server, "HEAD / HTTP/1.1\r\n" HOST ADDED "\r\n");
    say(scene.server, "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n");
    hear(scene.guest, "HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\n");
    hear(scene.server, GET ADDED "\r\n");
}

static void a_reply_that_ends_with_its_connection_is_masked_and_whole(void **state)
{
    say(scene.guest, GET "\r\n");
    hear(scene.server, GET ADDED "\r\n");
    say(scene.server, "HTTP/1.0 401 " SECRET "\r\nEcho: " SECRET "\r\n\r\nbad key sk-real-01");
    hear(scene.guest,
         "HTTP/1.0 401 " STARS "\r\nEcho: " STARS "\r\nConnection: close\r\n\r\nbad key ");
    say(scene.server, "23456789, not sk-real");
    sock_finish(scene.server);
    assert_string_equal(hear_rest(scene.guest), STARS ", not sk-real");
}

static void no_secret_follows_a_body_that_the_server_may_have_left_unread(void **state)
{
    say(scene.guest, GET "Content-Length: 5\r\n\r\nPOST " GET "\r\n");
    hear(scene.server, GET ADDED "Content-Length: 5\r\n\r\nPOST ");
    say(scene.server, NO_CONTENT);
    assert_string_equal(hear_rest(scene.guest),
                        "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
    sock_shutdown(scene.guest, SHUT_WR);
    assert_string_equal(hear_rest(scene.server), "");
}

static void a_websocket_passes_and_is_cut_with_its_grant(void **state)
{
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    say(scene.guest, GET "Sec-WebSocket-Extensions: permessage-deflate\r\n" UPGRADE);
    hear(scene.server, GET ADDED UPGRADE);
    say(scene.server, "HTTP/1.1 101 Switching Protocols\r\n" UPGRADE "\x81\x07sk-real");
    hear(scene.guest, "HTTP/1.1 101 Switching Protocols\r\n" UPGRADE "\x81\x07sk-real");
    (*scene.interception->credentials)->secret = "rotated-secret";
    scene_update();
    say(scene.guest, "\x81\x82maskhi");
    hear(scene.server, "\x81\x82maskhi");
    say(scene.server, "\x81\x12" SECRET);
    hear(scene.guest, "\x81\x12" STARS);
    scene.interception->n_credentials = 0;
    scene_update();
    assert_string_equal(hear_rest(scene.guest), "");
    assert_string_equal(hear_rest(scene.server), "");
    assert_false(interceptor_covers(scene.interceptor, "a.test", 443));
}

static void other_protocols_are_not_switched_to(void **state)
{
    say(scene.guest, GET "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n");
    hear(scene.server, GET ADDED "\r\n");
    say(scene.server, "HTTP/1.1 101 Switching Protocols\r\n\r\n");
    assert_holds(hear_rest(scene.guest), " 502 ");
}

static void an_open_connection_takes_a_rotated_secret_and_no_blanked_one(void **state)
{
    (*scene.interception->credentials)->secret = "rotated";
    scene_update();
    exchange(GET "\r\n", GET "Authorization: Bearer rotated\r\nAccept-Encoding: identity\r\n\r\n");

    g_autoptr(PbInterception) stored = pb_copy(scene.interception);
    interception_blank(stored);
    assert_true(interceptor_update(scene.interceptor, stored, NULL));
    assert_true(interceptor_covers(scene.interceptor, "a.test", 443));
    say(scene.guest, GET "\r\n");
    assert_holds(hear_rest(scene.guest), " 403 ");
}

static void count_refusal(PbEgressEvent *event, void *count)
{
    *(int *)count += strstr(event->reason, "256 connections") != NULL;
}

static void hand_over(void *connection)
{
    intercept(scene.interceptor, connection);
}

static void a_sandbox_has_a_bounded_number_of_connections(void **state)
{
    fiber *silent[256];
    int ends[2], refused = 0;

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    struct handover connection = { *ends, *ends,         .name = "a.test",
                                   443,   count_refusal, .arg = &refused };
    for (size_t i = 0; i < G_N_ELEMENTS(silent); i++)
        silent[i] = fiber_spawn(hand_over, &connection);
    exchange(GET "\r\n", GET ADDED "\r\n");
    for (size_t i = 0; i < G_N_ELEMENTS(silent); i++)
        fiber_stop(silent[i]);
    assert_int_equal(refused, 1);
    scene_connect();
    close(ends[0]);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(the_secret_goes_in_its_header_and_nowhere_else),
        scene_test(a_basic_password_that_comes_a_byte_at_a_time_is_replaced_and_not_echoed),
        scene_test(a_request_for_another_host_or_of_unclear_length_is_never_sent),
        scene_test(rules_are_checked_for_each_request),
        scene_test(of_two_grants_for_one_header_the_placeholder_chooses),
        scene_test(an_unverified_server_gets_nothing),
        scene_test(bodies_stream_both_ways_after_a_continue),
        scene_test(a_reply_that_ends_with_its_connection_is_masked_and_whole),
        scene_test(no_secret_follows_a_body_that_the_server_may_have_left_unread),
        scene_test(a_websocket_passes_and_is_cut_with_its_grant),
        scene_test(other_protocols_are_not_switched_to),
        scene_test(an_open_connection_takes_a_rotated_secret_and_no_blanked_one),
        scene_test(a_sandbox_has_a_bounded_number_of_connections),
    };

    return run_tests_on_loop(tests);
}
