/*
 * A client's bytes on one connection, piece by piece: HTTP/1.1 or HTTP/2, and Connect or gRPC in
 * that. Handlers get only sound headers and messages, and nothing is left when the client goes.
 */
#include <errno.h>
#include <fcntl.h>
#include <llhttp.h>
#include <netinet/tcp.h>

#include "common/base/fd.h"
#include "common/http/address.h"
#include "common/http/body.h"
#include "common/rpc/server.h"
#include "tests/fuzz/fuzz.h"

#define BODY_MAX 256

static unsigned handlers;

/* Answers each request with an empty reply. */
static bool serve_call(struct rpc_call *call, void *unused, GError **err)
{
    const struct method *method = call->method;
    g_autoptr(GBytes) reply = g_bytes_new(NULL, 0);
    GBytes *next = NULL;
    bool ok = true;

    handlers++;
    while (ok && (ok = stream_recv(call->stream, &next, err)) && next) {
        g_autoptr(GBytes) request = next;
        void *message = pb_unpack(method->request, request, err);

        ok = message && stream_send(call->stream, reply, err);
        pb_free(message);
    }
    handlers--;
    return ok;
}

static void check_headers(const http_exchange *exchange)
{
    g_autofree const char **names = http_header_names(exchange);

    g_assert(http_header(exchange, ":method"));
    for (const char **name = names; *name; name++) {
        g_assert(!strpbrk(*name, "\r\n" G_CSET_A_2_Z));
        g_assert(!strpbrk(http_header(exchange, *name), "\r\n"));
    }
}

/* As the front ends read a request. */
static bool serve_plain(http_exchange *exchange)
{
    check_headers(exchange);
    if (!http_path_is(exchange, "/plain"))
        return false;
    handlers++;
    g_autoptr(GHashTable) query = http_query(exchange, NULL);
    g_autoptr(GBytes) body = query ? http_read_all(exchange, BODY_MAX, NULL) : NULL;

    g_assert(!body || g_bytes_get_size(body) <= BODY_MAX);
    http_answer(exchange, body ? 200 : 400, "text/plain", NULL, "said", strlen("said"));
    handlers--;
    return true;
}

static int dial(void)
{
    static addresses *at;

    if (!at) {
        static struct rpc_server *server;
        const struct rpc_server_config config = { "127.0.0.1:0", .serve = serve_call,
                                                  .serve_other = serve_plain };

        server = rpc_server_start(&config, NULL);
        at = address_parse(rpc_server_address(server), NULL);
    }
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* It ends with a reset, or closed connections would soon hold every port. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    /* libFuzzer's alarm may interrupt it. */
    while (connect(fd, at->ai_addr, at->ai_addrlen) < 0 && errno != EISCONN)
        g_assert_cmpint(errno, ==, EINTR);
    return fd;
}

/* Whatever was asked, a client can tell where each response ends. */
static void check_responses(const GByteArray *heard)
{
    static const llhttp_settings_t settings;
    llhttp_t parser;

    llhttp_init(&parser, HTTP_RESPONSE, &settings);
    g_assert_cmpint(llhttp_execute(&parser, (const char *)heard->data, heard->len), ==, HPE_OK);
}

static int next_descriptor(int open_one)
{
    scoped_fd int copy = dup(open_one);

    return copy;
}

static void converse(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(GByteArray) heard = g_byte_array_new();
    g_autoptr(GByteArray) said = g_byte_array_new();
    scoped_fd int fd = dial();
    int accepted = next_descriptor(fd);

    for (unsigned i = 0; i < pieces->len; i++) {
        size_t size;
        const void *data = g_bytes_get_data(pieces->pdata[i], &size) ?: "";

        g_byte_array_append(said, data, size);
        send(fd, data, size, MSG_DONTWAIT);
        hear_out(fd, heard);
    }
    fd_close(&fd);
    int64_t hung_at = now_ms() + HUNG_MS;
    for (int turns = 0; turns < 2 || handlers || fcntl(accepted, F_GETFD) >= 0; turns++) {
        g_assert(now_ms() < hung_at);
        fiber_yield();
    }
    /* The response to a HEAD has a length and no body. */
    if (heard->len && *heard->data == 'H' && !memmem(said->data, said->len, "HEAD", strlen("HEAD")))
        check_responses(heard);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);

    on_loop(converse, input);
    return 0;
}
