/*
 * What a guest says on its channel once it has greeted, piece by piece, while the node has calls
 * open. Each reply is tried as that of every guest's method. All calls end when the guest goes.
 */
#include <sys/socket.h>

#include "common/base/screen.h"
#include "common/channel/channel.h"
#include "common/channel/frame.h"
#include "tests/fuzz/fuzz.h"

#define CALLS 3

static void read_reply(GBytes *reply)
{
    g_assert(g_bytes_get_size(reply) <= GUEST_MESSAGE_MAX);
    for (const struct method *method = methods; method < methods + METHOD_COUNT; method++)
        if (method->route == PB_ROUTE_GUEST && pb_screen(method->response, reply, NULL))
            pb_free(pb_unpack(method->response, reply, NULL));
}

static void read_replies(void *arg)
{
    g_autoptr(stream) call = arg;
    g_autoptr(GBytes) request = g_bytes_new_static("", 0);
    g_autoptr(GError) error = NULL;

    stream_send(call, request, NULL);
    for (GBytes *reply; stream_recv(call, &reply, &error) && reply; g_bytes_unref(reply))
        read_reply(reply);
    if (!error)
        return;
    g_assert(error->code > CODE_OK && error->code <= CODE_UNAUTHENTICATED);
    g_assert(g_utf8_validate(error->message, -1, NULL) && !error_is_throttling(error));
}

static void echo_greeting(int guest, const GByteArray *heard)
{
    g_autoptr(GByteArray) greeting = g_byte_array_new();
    const uint8_t *nonce;

    frame_find_greeting(heard->data, heard->len, &nonce);
    frame_write_greeting(greeting, nonce);
    g_assert(send(guest, greeting->data, greeting->len, 0) == (ssize_t)greeting->len);
}

static void converse(GBytes *input)
{
    g_autoptr(GPtrArray) pieces = pieces_of(input);
    g_autoptr(GByteArray) heard = g_byte_array_new();
    fiber *callers[CALLS];
    int ends[2];

    g_assert(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    g_autoptr(channel) node = channel_to_guest(ends[0], false, NULL, NULL);
    for (int i = 0; i < CALLS; i++)
        callers[i] = fiber_spawn(read_replies, channel_open(node, METHOD_SCAN_FOLDERS, NULL));
    hear_out(ends[1], heard);
    echo_greeting(ends[1], heard);
    for (unsigned i = 0; i < pieces->len; i++) {
        send(ends[1], g_bytes_get_data(pieces->pdata[i], NULL) ?: "",
             g_bytes_get_size(pieces->pdata[i]), MSG_DONTWAIT);
        fiber_yield();
    }
    shutdown(ends[1], SHUT_WR);
    for (int i = 0; i < CALLS; i++)
        fiber_join(callers[i]);
    channel_wait_lost(node);
    close(ends[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);
    const uint8_t *nonce;

    g_assert(frame_find_greeting(data, size, &nonce) <= size);
    g_assert(!nonce || nonce + NONCE_SIZE <= data + size);
    on_loop(converse, input);
    return 0;
}
