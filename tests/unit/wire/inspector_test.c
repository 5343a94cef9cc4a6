#include "nodeagent/gateway/wire/inspector.h"

#include <openssl/ssl.h>

#include "tests/unit/support.h"

#define GET(host, more) "GET / HTTP/1.1\r\nHost: " host "\r\n" more "\r\n"
#define UPGRADE(to) "Connection: Upgrade\r\nUpgrade: " to "\r\n"
#define POST(more) "POST / HTTP/1.1\r\nHost: a.test\r\n" more "\r\n"

/* Each head's name or "-", then "end" or the oddity. The server gives `answer` whenever asked. */
static char *story(enum rigor rigor, const void *data, size_t size, size_t piece, GBytes *answer)
{
    g_autoptr(inspector) reader = inspector_new(rigor);
    GString *told = g_string_new(NULL);

    for (size_t fed = 0;;) {
        struct finding found = inspector_next(reader);

        if (found.kind == FOUND_HEAD)
            g_string_append_printf(told, "%s%s ", found.name ?: "-", found.hides_name ? "?" : "");
        if (found.asks)
            assert_true(
                inspector_hear(reader, g_bytes_get_data(answer, NULL), g_bytes_get_size(answer)));
        if (found.kind >= FOUND_END)
            g_string_append(told, found.oddity ?: "end");
        if (found.kind >= FOUND_END || (found.kind == FOUND_NOTHING && fed == size))
            return g_strchomp(g_string_free(told, FALSE));
        if (found.kind == FOUND_NOTHING) {
            inspector_feed(reader, (const char *)data + fed, MIN(piece, size - fed));
            fed += MIN(piece, size - fed);
        }
    }
}

static void assert_story(enum rigor rigor, const void *data, size_t size, GBytes *answer,
                         const char *expected)
{
    g_autofree char *whole = story(rigor, data, size, size, answer);
    g_autofree char *bytewise = story(rigor, data, size, 1, answer);

    assert_string_equal(whole, expected);
    assert_string_equal(bytewise, expected);
}

#define UNCLEAR "an HTTP request whose host is unclear"
#define MALFORMED "a malformed HTTP request"
#define NEITHER "neither TLS nor well-formed HTTP/1"
#define NAMELESS "an HTTP request that names no host"

static void every_request_is_judged_by_its_one_host(void **state)
{
    static const struct {
        enum rigor rigor;
        const char *sent;
        const char *expected;
        const char *answer;
    } cases[] = {
        { RIGOR_WEB, GET("A.Test.:8080 ", "") GET("b.test", ""), "a.test b.test" },
        { RIGOR_WEB, POST("Content-Length: 32\r\n") GET("x.test", "") GET("b.test", ""),
          "a.test b.test" },
        { RIGOR_WEB,
          POST("Transfer-Encoding: chunked\r\n") "2\r\nhi\r\n0\r\nHost: x.test\r\n\r\n" GET(
              "b.test", ""),
          "a.test b.test" },
        { RIGOR_WEB, "GET http://a.test:80/x HTTP/1.1\r\nHost: a.test\r\n\r\n", "a.test" },
        { RIGOR_WEB, "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", UNCLEAR },
        { RIGOR_WEB, "GET http://a.test@b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n", UNCLEAR },
        { RIGOR_WEB, GET("a.test", "host: b.test\r\n"), UNCLEAR },
        { RIGOR_WEB, GET("a.test,b.test", ""), UNCLEAR },
        { RIGOR_WEB, GET("a.test:80@b.test", ""), UNCLEAR },
        { RIGOR_WEB, GET("203.0.113.7", ""), NAMELESS },
        { RIGOR_WEB, GET("[::ffff:10.0.0.1]", ""), NAMELESS },
        { RIGOR_WEB, "GET / HTTP/1.0\r\n\r\n", NAMELESS },
        { RIGOR_WEB, GET("a.test", "Host : b.test\r\n"), NEITHER },
        { RIGOR_WEB, POST("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"), NEITHER },
        { RIGOR_WEB, "POST / HTTP/1.0\r\nHost: a.test\r\nTransfer-Encoding: chunked\r\n\r\n",
          MALFORMED },
        { RIGOR_WEB, GET("a.test", "Connection: close\r\n") GET("b.test", ""), "a.test " NEITHER },
        { RIGOR_WEB, "CONNECT a.test:22 HTTP/1.1\r\nHost: a.test:22\r\n\r\n",
          "a tunnel by HTTP's CONNECT" },
        { RIGOR_WEB, "SSH-2.0-client\r\n", NEITHER },
        { RIGOR_WEB, GET("a.test", UPGRADE("h2c")) GET("b.test", ""), "a.test b.test" },
        { RIGOR_WEB, GET("a.test", UPGRADE("WebSocket")) "\x81", "a.test end",
          "HTTP/1.1 101 OK\r\n\r\n" },
        { RIGOR_WEB, GET("a.test", UPGRADE("websocket")) GET("b.test", ""), "a.test b.test",
          "HTTP/1.1 200 OK\r\n\r\n" },
        { RIGOR_NAMED, "SSH-2.0-client\r\n", "end" },
        { RIGOR_NAMED, "GET key\r\n", "end" },
        { RIGOR_NAMED, "\r\n" GET("b.test", "") "GET / HTTP/1.0\r\n\r\n", "b.test -" },
        { RIGOR_NAMED, "STEAL / HTTP/1.1\r\nHost: b.test\r\n\r\n", NEITHER },
        { RIGOR_LOOSE, GET("a.test", "") GET("b.test", "") "nonsense", "a.test b.test end" },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *text = cases[i].answer ?: "";
        g_autoptr(GBytes) answer = g_bytes_new_static(text, strlen(text));

        assert_story(cases[i].rigor, cases[i].sent, strlen(cases[i].sent), answer,
                     cases[i].expected);
    }
}

/* Which of two reasons is given depends on the version of llhttp. */
static void lines_that_servers_read_differently_are_refused(void **state)
{
    static const char *const heads[] = {
        GET("a.test", "X: y\r\n Host: b.test\r\n"),
        GET("a.test", "X: y\nContent-Length: 9\r\n"),
        GET("a.test", "X: y\rHost: b.test\r\n"),
        "GET / HTTP/1.1\r\nHost: a.test\r\n\rX",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(heads); i++) {
        g_autofree char *told = story(RIGOR_WEB, heads[i], strlen(heads[i]), 1, NULL);

        assert_true(g_str_equal(told, MALFORMED) || g_str_equal(told, NEITHER));
    }
}

static void a_head_is_bounded_and_a_body_is_not(void **state)
{
    g_autofree char *filler = g_strnfill(HEAD_MAX, 'x');
    g_autofree char *head = g_strdup_printf(GET("a.test", "X: %s\r\n"), filler);
    g_autofree char *body = g_strdup_printf(
        POST("Content-Length: %zu\r\n") "%s%s" GET("b.test", ""), 2 * HEAD_MAX, filler, filler);

    assert_story(RIGOR_WEB, head, strlen(head), NULL, "an HTTP request with a head of over 64 KiB");
    assert_story(RIGOR_WEB, body, strlen(body), NULL, "a.test b.test");
}

/* Adds OpenSSL's own hello, in records of up to that size. */
static void add_hello(GByteArray *sent, const char *name, size_t record_size)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    SSL *client = SSL_new(context);
    const uint8_t *record;

    SSL_set_bio(client, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_tlsext_host_name(client, name);
    SSL_connect(client);
    size_t size = BIO_get_mem_data(SSL_get_wbio(client), &record);
    for (size_t at = 5; at < size; at += record_size) {
        size_t part = MIN(record_size, size - at);

        g_byte_array_append(sent, (const uint8_t[]){ 22, 3, 1, part >> 8, part }, 5);
        g_byte_array_append(sent, record + at, part);
    }
    SSL_free(client);
    SSL_CTX_free(context);
}

/* The start of a ServerHello. The random that asks again is given in RFC 8446, section 4.1.3. */
static GBytes *server_hello(bool asks_again)
{
    uint8_t start[] = "\x16\3\3\0\x58\2\0\0\x54\3\3"
                      "\xCF\x21\xAD\x74\xE5\x9A\x61\x11\xBE\x1D\x8C\x02\x1E\x65\xB8\x91"
                      "\xC2\xA2\x11\x16\x7A\xBB\x8C\x5E\x07\x9E\x09\xE2\xC8\xA8\x33\x9C";

    start[20] ^= !asks_again;
    return g_bytes_new(start, sizeof start);
}

static void a_hello_is_read_however_it_is_split(void **state)
{
    static const struct {
        const char *name;
        size_t record_size;
        const char *expected;
    } cases[] = {
        { "A.test", 16384, "a.test end" },
        { "a.test", 1, "a.test end" },
        { NULL, 16384, "TLS that names no server" },
        { "203.0.113.7", 16384, "TLS that names no server" },
        { "a.test/b.test", 16384, "a malformed TLS hello" },
    };
    g_autoptr(GBytes) answer = server_hello(false);

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GByteArray) sent = g_byte_array_new();

        add_hello(sent, cases[i].name, cases[i].record_size);
        assert_story(RIGOR_WEB, sent->data, sent->len, answer, cases[i].expected);
    }
}

static void a_second_hello_is_judged_if_the_server_asks_for_one(void **state)
{
    static const uint8_t between[] = { 20, 3, 3, 0, 1, 1, 23, 3, 3, 0, 1, 'x' };
    g_autoptr(GByteArray) sent = g_byte_array_new();
    g_autoptr(GBytes) again = server_hello(true);

    add_hello(sent, "a.test", 16384);
    g_byte_array_append(sent, between, sizeof between);
    add_hello(sent, "b.test", 100);
    assert_story(RIGOR_WEB, sent->data, sent->len, again, "a.test b.test end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_request_is_judged_by_its_one_host),
        cmocka_unit_test(lines_that_servers_read_differently_are_refused),
        cmocka_unit_test(a_head_is_bounded_and_a_body_is_not),
        cmocka_unit_test(a_hello_is_read_however_it_is_split),
        cmocka_unit_test(a_second_hello_is_judged_if_the_server_asks_for_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
