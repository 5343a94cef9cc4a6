#include "common/http/server.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <nghttp2/nghttp2.h>
#include <string.h>

#include "common/base/fd.h"
#include "common/http/address.h"
#include "common/http/http1.h"
#include "common/http/http2.h"
#include "common/http/occupants.h"
#include "common/http/pressure.h"
#include "common/loop/io.h"

/* Each costs two fibers, and Linux's default limit on mappings allows about 32,000 of those. */
#define CONNECTIONS_MAX 4096
#define REQUESTS_MAX 8192
/* Beyond those: requests whose places have been given to others, and that have yet to end. */
#define LEAVING_MAX 1024

#define ACCEPT_PAUSE_MS 100
/* How long a slow client has to take the end of its response; less if its body was refused. */
#define DRAIN_MS ((int64_t)3600 * 1000)
#define REFUSAL_DRAIN_MS 10000
/*
 * How long a client that has its answer may go on sending. curl calls even a polite reset a
 * failure; clients that read trailers do not.
 */
#define RESET_DELAY_MS 30000
#define RESET_AFTER_TRAILERS_MS 1000
/* Anyone can be refused, so past this many requests such courtesies are cut short. */
#define CROWD (REQUESTS_MAX / 2)
#define CROWDED_DRAIN_MS 500
/* Enough to hand a short answer to the kernel. */
#define EVICTED_DRAIN_MS 5
/* The kernel would otherwise keep megabytes for each client that does not read. */
#define KERNEL_UNSENT_MAX (128 << 10)

struct http_server {
    struct http_server_config config;
    tls *tls;
    io *listener;
    char *address;
    fiber *acceptor;
    struct occupants occupants;
};

static void drain(http_exchange *exchange, bool crowded)
{
    bool evicted = exchange->evicted;
    int64_t refusal_ms = crowded ? CROWDED_DRAIN_MS : REFUSAL_DRAIN_MS;
    int64_t usual_ms = exchange->wanted ? DRAIN_MS : refusal_ms;
    g_auto(fiber_scope) limit = fiber_shield(evicted ? EVICTED_DRAIN_MS : usual_ms);

    exchange_discard(exchange);
    while (exchange->connection && !exchange->sent)
        if (!exchange->out_ended || !waitq_wait(&exchange->progress, NULL) ||
            exchange->evicted != evicted)
            return;
    if (crowded || evicted)
        return;
    g_auto(fiber_scope) delay =
        fiber_limit(exchange->trailers ? RESET_AFTER_TRAILERS_MS : RESET_DELAY_MS);
    while (exchange->connection && !exchange->evicted && waitq_wait(&exchange->progress, NULL))
        continue;
}

static void refuse_for_now(http_exchange *exchange)
{
    exchange_discard(exchange);
    http_respond(exchange, 503, (const char *[]){ "retry-after", "1", NULL }, false);
}

static void serve_request(void *arg)
{
    g_autofree struct request *request = arg;
    struct http_server *server = request->server;
    http_exchange *exchange = request->exchange;

    pressure_wait();
    pressure_add_backlog(-1);
    if (exchange->evicted)
        refuse_for_now(exchange);
    else if (!exchange->failure)
        server->config.serve(exchange, server->config.arg);
    occupants_note_served(&server->occupants, request);
    drain(exchange, server->occupants.requests.length > CROWD);
    occupants_remove_request(&server->occupants, request);
    exchange_forget_headers(exchange);
    http_close(exchange);
}

static bool find_room(struct http_server *server)
{
    unsigned open = server->occupants.requests.length;

    return open < REQUESTS_MAX ||
           (server->config.open_to_all && open < REQUESTS_MAX + LEAVING_MAX &&
            occupants_evict_stranger(&server->occupants));
}

static void dispatch(http_exchange *exchange, void *arg)
{
    struct connection *connection = arg;
    struct http_server *server = connection->server;

    if (!find_room(server)) {
        refuse_for_now(exchange);
        exchange_forget_headers(exchange);
        exchange_unref(exchange);
        return;
    }
    struct request *request = g_new(struct request, 1);
    *request = (struct request){ server, connection, exchange };
    occupants_add_request(&server->occupants, request);
    exchange->peer = g_strdup(connection->peer);
    pressure_add_backlog(1);
    exchange->handler = fiber_go(serve_request, request);
}

static bool may_be_http2(const GByteArray *early)
{
    return memcmp(early->data, NGHTTP2_CLIENT_MAGIC, MIN(early->len, NGHTTP2_CLIENT_MAGIC_LEN)) ==
           0;
}

/* Reads until the version is plain. An HTTP/2 client sends its preface under TLS too. */
static sock *greet(const struct connection *connection, GByteArray *early)
{
    g_auto(fiber_scope) limit = fiber_limit(HTTP_HEAD_MS);
    g_autoptr(sock) socket = sock_accept(connection->fd, connection->server->tls, NULL);
    uint8_t data[4096];

    do {
        size_t size = sizeof data;

        if (!socket || !sock_read(socket, data, &size, NULL))
            return NULL;
        g_byte_array_append(early, data, size);
    } while (early->len < NGHTTP2_CLIENT_MAGIC_LEN && may_be_http2(early));
    return g_steal_pointer(&socket);
}

static void serve_connection(void *arg)
{
    g_autofree struct connection *connection = arg;
    g_autoptr(GByteArray) early = g_byte_array_new();
    g_autoptr(sock) socket = greet(connection, early);
    g_autofree char *peer = socket ? sock_peer_name(socket) : NULL;

    connection->peer = peer;
    connection->socket = socket;
    if (socket && may_be_http2(early))
        http2_run(http2_new(socket, dispatch, connection), early->data, early->len);
    else if (socket)
        http1_run(socket, early->data, early->len, dispatch, connection);
    occupants_remove_connection(&connection->server->occupants, connection);
    pressure_reserve(-(ssize_t)SOCK_BATCH);
}

/* Anyone may connect to an open server, so one who does no more than that must give way. */
static bool await_room(struct http_server *server)
{
    struct occupants *occupants = &server->occupants;

    if (server->config.open_to_all && !occupants_evict_connection(occupants))
        return fiber_sleep(ACCEPT_PAUSE_MS, NULL);
    return waitq_wait(&occupants->shrank, NULL);
}

static bool accept_one(struct http_server *server)
{
    if (!io_wait(server->listener, UV_READABLE, NULL))
        return false;
    pressure_wait();
    if (server->occupants.connections.length == (server->config.connections_max ?: CONNECTIONS_MAX))
        return await_room(server);
    int fd = accept4(io_fd(server->listener), NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0)
        return errno == EAGAIN || errno == ECONNABORTED || fiber_sleep(ACCEPT_PAUSE_MS, NULL);
    struct connection *connection = g_new(struct connection, 1);
    *connection = (struct connection){ server, fd };
    connection->fiber = fiber_go(serve_connection, connection);
    occupants_add_connection(&server->occupants, connection);
    /* For a read that is already awaited. */
    pressure_reserve(SOCK_BATCH);
    return true;
}

static void accept_all(void *arg)
{
    while (accept_one(arg))
        continue;
}

static bool listen_on(struct http_server *server, const char *text, GError **err)
{
    g_autoptr(addresses) at = address_parse(text, err);

    if (!at)
        return false;
    if (!server->tls && !server->config.plain_anywhere && !address_is_loopback(at->ai_addr))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "will not listen on %s in plain text, where keys would cross the network; "
                    "use a loopback address such as 127.0.0.1",
                    text);
    server->listener = io_listen(at->ai_addr, at->ai_addrlen, err);
    if (!server->listener)
        return fail_within(err, "listen on %s: ", text);
    /* Connections inherit it. */
    if (server->config.open_to_all)
        setsockopt(io_fd(server->listener), IPPROTO_TCP, TCP_NOTSENT_LOWAT,
                   &(int){ KERNEL_UNSENT_MAX }, sizeof(int));
    server->address = address_of_socket(io_fd(server->listener));
    return true;
}

struct http_server *http_server_start(const struct http_server_config *config, GError **err)
{
    struct http_server *server = g_new0(struct http_server, 1);

    server->config = *config;
    if (config->identity)
        server->tls = tls_server_new(config->identity, config->open_to_all, err);
    if ((config->identity && !server->tls) || !listen_on(server, config->listen, err)) {
        http_server_stop(server);
        return NULL;
    }
    /* The acceptor must not inherit the caller's deadline. */
    g_auto(fiber_scope) unlimited = fiber_shield(NO_DEADLINE);
    if (config->memory_max &&
        !pressure_start(config->memory_max, occupants_evict_heaviest, &server->occupants, err)) {
        http_server_stop(server);
        return NULL;
    }
    server->acceptor = fiber_spawn(accept_all, server);
    return server;
}

const char *http_server_address(const struct http_server *server)
{
    return server->address;
}

void http_server_stop(struct http_server *server)
{
    g_auto(fiber_scope) unlimited = fiber_shield(NO_DEADLINE);

    fiber_stop(server->acceptor);
    io_close(server->listener);
    if (server->config.memory_max)
        pressure_stop();
    for (GList *link = server->occupants.connections.head; link; link = link->next)
        fiber_cancel(((struct connection *)link->data)->fiber);
    while (server->occupants.connections.length > 0 || server->occupants.requests.length > 0)
        waitq_wait(&server->occupants.shrank, NULL);
    tls_dispose(server->tls);
    g_free(server->address);
    g_free(server);
}
