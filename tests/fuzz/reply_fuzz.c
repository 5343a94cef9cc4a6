/* What a server answers to the RPC client. Each call ends, and only a whole one succeeds. */
#include <netinet/tcp.h>

#include "common/base/fd.h"
#include "common/http/address.h"
#include "common/http/server.h"
#include "common/rpc/client.h"
#include "tests/fuzz/fuzz.h"

enum {
    HEAD,
    TRAILERS,
    BODY
};

static GPtrArray *script;

static rpc_client *client_of(const char *address)
{
    g_autofree char *url = g_strconcat("http://", address, NULL);

    return rpc_client_new(&(struct rpc_client_config){ url }, NULL);
}

/* Gives the status, and frames the replies again. */
static GError *hear_replies(stream *call, GByteArray *framed)
{
    g_auto(fiber_scope) limit = fiber_limit(HUNG_MS);
    GError *status = NULL;

    stream_end(call, NULL);
    for (GBytes *reply; stream_recv(call, &reply, &status) && reply; g_bytes_unref(reply)) {
        uint32_t size = g_bytes_get_size(reply);

        g_byte_array_append(framed, (const uint8_t *)"", 1);
        g_byte_array_append(framed, (uint8_t *)&(uint32_t){ GUINT32_TO_BE(size) }, sizeof size);
        g_byte_array_append(framed, g_bytes_get_data(reply, NULL), size);
    }
    g_assert(fiber_check(NULL));
    g_assert(!status || (status->code > CODE_OK && status->code <= CODE_UNAUTHENTICATED &&
                         g_utf8_validate(status->message, -1, NULL)));
    return status;
}

static void answer(http_exchange *http, void *unused)
{
    g_auto(GStrv) head = headers_in(piece_at(script, HEAD));
    g_auto(GStrv) trailers = headers_in(piece_at(script, TRAILERS));
    g_autoptr(GPtrArray) pieces = g_ptr_array_ref(script);

    http_respond(http, 200, (const char *const *)head, pieces->len > TRAILERS);
    for (unsigned i = BODY; i < pieces->len; i++) {
        GBytes *piece = piece_at(pieces, i);

        http_write(http, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece));
        fiber_yield();
    }
    http_end(http, *trailers ? (const char *const *)trailers : NULL);
}

static bool states(unsigned piece, enum code code)
{
    g_auto(GStrv) headers = headers_in(piece_at(script, piece));

    for (char **pair = headers; *pair; pair += 2)
        if (g_ascii_strcasecmp(pair[0], "grpc-status") == 0 &&
            g_ascii_strtoull(pair[1], NULL, 10) == code)
            return true;
    return false;
}

/* The pieces are a head, trailers, and the parts of the body. */
static void read_answer(GBytes *input)
{
    static const struct http_server_config config = { "127.0.0.1:0", .serve = answer };
    static struct http_server *server;
    static rpc_client *client;
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(GByteArray) sent = g_byte_array_new(), heard = g_byte_array_new();

    server = server ?: http_server_start(&config, NULL);
    client = client ?: client_of(http_server_address(server));
    g_clear_pointer(&script, g_ptr_array_unref);
    script = g_ptr_array_ref(pieces);
    for (unsigned i = BODY; i < pieces->len; i++)
        g_byte_array_append(sent, g_bytes_get_data(pieces->pdata[i], NULL),
                            g_bytes_get_size(pieces->pdata[i]));
    g_autoptr(stream) call = rpc_open(client, METHOD_RUN_STREAM, NULL, NULL);
    g_autoptr(GError) status = hear_replies(call, heard);

    g_assert(heard->len <= sent->len);
    g_assert(!heard->len || memcmp(heard->data, sent->data, heard->len) == 0);
    g_assert(status || heard->len == sent->len);
    /* A caller takes these as final, so only the server may give them. */
    if (error_code(status) == CODE_OK || error_code(status) == CODE_INVALID_ARGUMENT ||
        error_code(status) == CODE_NOT_FOUND)
        g_assert(states(HEAD, error_code(status)) || states(TRAILERS, error_code(status)));
}

static char *listen_anywhere(int *listener)
{
    g_autoptr(addresses) any = address_parse("127.0.0.1:0", NULL);
    struct sockaddr_in bound = { 0 };

    *listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* Its connections end with a reset, or closed ones would soon hold every port. */
    setsockopt(*listener, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
    setsockopt(*listener, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    g_assert(bind(*listener, any->ai_addr, any->ai_addrlen) == 0 && listen(*listener, 1) == 0);
    getsockname(*listener, (struct sockaddr *)&bound, &(socklen_t){ sizeof bound });
    return address_join("127.0.0.1", ntohs(bound.sin_port));
}

/* The pieces are HTTP/2's own bytes, and then the server goes. */
static void read_connection(GBytes *input)
{
    static char *address;
    static int listener;
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(GByteArray) heard = g_byte_array_new(), asked = g_byte_array_new();

    address = address ?: listen_anywhere(&listener);
    g_autoptr(rpc_client) client = client_of(address);
    g_autoptr(stream) call = rpc_open(client, METHOD_RUN_STREAM, NULL, NULL);
    scoped_fd int fd = TEMP_FAILURE_RETRY(accept4(listener, NULL, NULL, SOCK_CLOEXEC));

    for (unsigned i = 0; i < pieces->len; i++) {
        GBytes *piece = piece_at(pieces, i);

        hear_out(fd, asked);
        send(fd, g_bytes_get_data(piece, NULL), g_bytes_get_size(piece), MSG_DONTWAIT);
    }
    hear_out(fd, asked);
    fd_close(&fd);
    g_autoptr(GError) status = hear_replies(call, heard);

    g_assert(heard->len <= g_bytes_get_size(input));
    g_assert(!rpc_was_cut_off(call) || error_code(status) == CODE_UNAVAILABLE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'a', read_answer },
        { 'c', read_connection },
        { 0 },
    };

    return decode_on_loop(decoders, data, size);
}
