/* Both ends of the channel over a socket pair, and each against a peer that misbehaves. */
#include "tests/unit/support.h"

#include <string.h>
#include <sys/socket.h>

#include "common/base/fd.h"
#include "common/base/marks.h"
#include "common/channel/channel.h"
#include "common/channel/frame.h"
#include "common/loop/io.h"

static unsigned serving;
static unsigned heard;
static const char *feigned = "";

/* Exec echoes each message, Flush never reads, Claim fails, and Ping says `feigned`. */
static bool behave(const struct method *method, stream *call, GError **err)
{
    if (method->id == METHOD_CLAIM)
        return fail(err, CODE_DATA_LOSS, "no \xff disk");
    if (method->id == METHOD_PING)
        return fail(err, CODE_RESOURCE_EXHAUSTED, "%sagain", feigned);
    if (method->id == METHOD_FLUSH)
        return fiber_sleep(NO_DEADLINE, err);
    for (;;) {
        g_autoptr(GBytes) message = NULL;

        if (!stream_recv(call, &message, err))
            return false;
        if (!message)
            return true;
        heard++;
        size_t size = MIN(g_bytes_get_size(message), GUEST_MESSAGE_MAX);
        g_autoptr(GBytes) tail =
            g_bytes_new_from_bytes(message, g_bytes_get_size(message) - size, size);
        if (!stream_send(call, tail, err))
            return false;
    }
}

static bool serve(const struct method *method, stream *call, GError **err)
{
    serving++;
    bool ok = behave(method, call, err);
    serving--;
    return ok;
}

struct pair {
    int node_fd; /* stays open, as QEMU's end does when a node dies */
    int guest_fd;
    channel *node;
    channel *guest;
};

static int connect_pair(void **state)
{
    struct pair *pair = *state = g_new0(struct pair, 1);
    int ends[2];

    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    *pair = (struct pair){ ends[0], ends[1], channel_to_guest(dup(ends[0]), false, NULL, NULL) };
    heard = 0;
    return 0;
}

static int start_pair(void **state)
{
    connect_pair(state);
    struct pair *pair = *state;
    pair->guest = channel_to_node(dup(pair->guest_fd), serve, NULL);
    return 0;
}

static void until_serving(unsigned count)
{
    g_auto(fiber_scope) limit = fiber_limit(10000);

    while (serving != count)
        assert_true(fiber_sleep(1, NULL));
}

static int stop_pair(void **state)
{
    g_autofree struct pair *pair = *state;

    channel_free(pair->node);
    channel_free(pair->guest);
    until_serving(0);
    fiber_yield();
    close(pair->node_fd);
    close(pair->guest_fd);
    return 0;
}

static GBytes *random_message(GRand *dice, size_t size)
{
    uint8_t *data = g_malloc(size + 1);

    for (size_t i = 0; i < size; i++)
        data[i] = g_rand_int(dice);
    return g_bytes_new_take(data, size);
}

static void assert_echoes(stream *call, size_t size)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(size);
    g_autoptr(GBytes) sent = random_message(dice, size);
    g_autoptr(GBytes) echo = NULL;
    size_t kept = MIN(size, GUEST_MESSAGE_MAX);
    g_autoptr(GBytes) tail = g_bytes_new_from_bytes(sent, size - kept, kept);

    assert_true(stream_send(call, sent, NULL));
    assert_true(stream_recv(call, &echo, NULL));
    assert_true(echo && g_bytes_equal(echo, tail));
}

static void messages_of_any_size_arrive_whole(void **state)
{
    struct pair *pair = *state;
    g_autoptr(stream) call = channel_open(pair->node, METHOD_EXEC, NULL);
    const size_t sizes[] = { 0, 1, FRAME_PAYLOAD_MAX, FRAME_PAYLOAD_MAX + 1, MESSAGE_MAX, 0, 7 };
    GBytes *end;

    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        assert_echoes(call, sizes[i]);
    stream_end(call, NULL);
    assert_true(stream_recv(call, &end, NULL));
    assert_null(end);
}

static void an_error_crosses_as_text_with_its_code(void **state)
{
    struct pair *pair = *state;
    GError *error = NULL;

    assert_null(
        channel_call(pair->node, METHOD_CLAIM, &(PbClaimRequest)PB_INIT(ClaimRequest), &error));
    assert_error(&error, CODE_DATA_LOSS, "no \xef\xbf\xbd disk");

    const char *const marks[] = { THROTTLED,      MISROUTED,     ASLEEP,    UNBUILT,
                                  NO_SUCH_METHOD, POLICY_DENIAL, FILE_ERROR };
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        bool its_own = g_str_equal(feigned = marks[i], FILE_ERROR);

        assert_null(channel_call(pair->node, METHOD_PING, &(PbNothing)PB_INIT(Nothing), &error));
        assert_true(g_str_has_prefix(error->message, its_own ? feigned : "the guest says: "));
        assert_error(&error, CODE_RESOURCE_EXHAUSTED, feigned);
    }
}

static unsigned send_until_blocked(stream *call, size_t size)
{
    g_autoptr(GBytes) message = g_bytes_new_take(g_malloc0(size + 1), size);
    g_auto(fiber_scope) limit = fiber_limit(200);
    unsigned sent = 0;

    while (sent < 100000 && stream_send(call, message, NULL))
        sent++;
    return sent;
}

static void a_stalled_call_holds_up_only_itself(void **state)
{
    struct pair *pair = *state;
    g_autoptr(stream) stalled = channel_open(pair->node, METHOD_FLUSH, NULL);
    g_autoptr(stream) empties = channel_open(pair->node, METHOD_FLUSH, NULL);
    g_autoptr(stream) lively = channel_open(pair->node, METHOD_EXEC, NULL);

    assert_in_range(send_until_blocked(stalled, 65536), 1, 5);
    assert_in_range(send_until_blocked(empties, 0), 1, 4096);
    assert_echoes(lively, 1000);
    until_serving(3);
    g_clear_pointer(&stalled, stream_close);
    until_serving(2);
}

static void a_new_node_gets_past_a_torn_frame(void **state)
{
    struct pair *pair = *state;
    g_autoptr(GByteArray) frame = g_byte_array_new();
    g_autofree uint8_t *payload = g_malloc0(FRAME_PAYLOAD_MAX);
    const size_t cuts[] = { 0, 1, 5, 8, 9, 10, 5000, FRAME_PAYLOAD_MAX + 9 };

    frame_write(frame, &(struct frame){ FRAME_MESSAGE, 1, payload, FRAME_PAYLOAD_MAX });
    for (size_t i = 0; i < G_N_ELEMENTS(cuts); i++) {
        g_autoptr(stream) call = channel_open(pair->node, METHOD_EXEC, NULL);

        assert_echoes(call, 10);
        assert_int_equal(serving, 1);
        channel_free(pair->node);
        fiber_yield();
        assert_int_equal(write(pair->node_fd, frame->data, cuts[i]), cuts[i]);
        pair->node = channel_to_guest(dup(pair->node_fd), true, NULL, NULL);
        until_serving(0);
    }
    /* No torn frame passed for a message. */
    assert_int_equal(heard, G_N_ELEMENTS(cuts));
}

/* Plays a guest: echoes the node's greeting, then says these bytes. */
static void say_as_guest(const struct pair *pair, const GByteArray *bytes)
{
    g_autoptr(io) line = io_new(dup(pair->guest_fd), NULL);
    g_autoptr(GByteArray) out = g_byte_array_new();
    g_auto(fiber_scope) limit = fiber_limit(200);
    uint8_t in[512];
    size_t size = sizeof in;
    const uint8_t *nonce;

    assert_true(io_read(line, in, &size, NULL));
    frame_find_greeting(in, size, &nonce);
    assert_non_null(nonce);
    frame_write_greeting(out, (uint8_t[NONCE_SIZE]){ 0 });
    frame_write_greeting(out, nonce);
    g_byte_array_append(out, bytes->data, bytes->len);
    io_write(line, out->data, out->len, NULL);
}

static void a_guest_that_breaks_a_rule_loses_its_channel(void **state)
{
    static const uint8_t big[FRAME_PAYLOAD_MAX];
    static const struct {
        struct frame frame;
        unsigned times;
    } lies[] = {
        { { FRAME_OPEN, 2, (const uint8_t *)"/x", 2 }, 1 },
        { { FRAME_OPEN, 1 }, 1 },
        { { FRAME_MESSAGE, 1, big, sizeof big }, 6 },
        { { FRAME_MESSAGE, 1 }, 5000 },
        { { FRAME_PART, 1, big, sizeof big }, 3 },
        { { FRAME_CREDIT, 1, (const uint8_t *)"\xff\xff\xff\xff", 4 }, 1 },
        { { FRAME_CREDIT, 1, big, 3 }, 1 },
        { { FRAME_END, 1, (const uint8_t *)"\xff", 1 }, 1 },
        { { 99, 1 }, 1 },
    };

    for (size_t i = 0; i < G_N_ELEMENTS(lies); i++) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        g_auto(fiber_scope) limit = fiber_limit(10000);
        GError *error = NULL;

        connect_pair(state);
        struct pair *pair = *state;
        g_autoptr(stream) call = channel_open(pair->node, METHOD_EXEC, NULL);
        for (unsigned n = 0; n < lies[i].times; n++)
            frame_write(bytes, &lies[i].frame);
        say_as_guest(pair, bytes);
        channel_wait_lost(pair->node);
        assert_null(channel_open(pair->node, METHOD_EXEC, &error));
        assert_error(&error, CODE_UNAVAILABLE, "broke the rules");
        stop_pair(state);
    }
}

static void a_guest_of_another_version_is_told_apart(void **state)
{
    g_auto(fiber_scope) limit = fiber_limit(10000);
    g_autoptr(GByteArray) out = g_byte_array_new();
    GError *error = NULL;
    uint8_t in[512];
    size_t size = sizeof in;
    const uint8_t *nonce;

    connect_pair(state);
    struct pair *pair = *state;
    g_autoptr(io) line = io_new(dup(pair->guest_fd), NULL);

    assert_true(io_read(line, in, &size, NULL));
    frame_find_greeting(in, size, &nonce);
    frame_write_greeting(out, nonce);
    out->data[out->len - NONCE_SIZE - 1]++;
    assert_true(io_write(line, out->data, out->len, NULL));
    channel_wait_lost(pair->node);
    assert_null(channel_open(pair->node, METHOD_EXEC, &error));
    assert_error(&error, CODE_UNAVAILABLE, "another version of the channel");
    stop_pair(state);
}

static void random_frames_end_the_call_and_nothing_else(void **state)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(2027);

    for (int round = 0; round < 300; round++) {
        g_autoptr(GByteArray) bytes = g_byte_array_new();
        g_auto(fiber_scope) limit = fiber_limit(10000);
        g_autoptr(GError) error = NULL;

        connect_pair(state);
        struct pair *pair = *state;
        g_autoptr(stream) call = channel_open(pair->node, METHOD_EXEC, NULL);
        for (int n = 0; n < 20; n++) {
            g_autoptr(GBytes) payload = random_message(dice, g_rand_int_range(dice, 0, 6));

            frame_write(bytes, &(struct frame){
                                   g_rand_int_range(dice, FRAME_PART, FRAME_CREDIT + 1),
                                   g_rand_int_range(dice, 0, 4), g_bytes_get_data(payload, NULL),
                                   g_bytes_get_size(payload) });
        }
        say_as_guest(pair, bytes);
        shutdown(pair->guest_fd, SHUT_WR);
        for (GBytes *message; stream_recv(call, &message, &error) && message;)
            g_bytes_unref(message);
        assert_true(fiber_check(NULL));
        assert_true(!error || g_utf8_validate(error->message, -1, NULL));
        stop_pair(state);
    }
}

static void open_calls_are_bounded(void **state)
{
    struct pair *pair = *state;
    g_autoptr(GPtrArray) calls = g_ptr_array_new_with_free_func((GDestroyNotify)stream_close);
    GError *error = NULL;

    for (stream *call; (call = channel_open(pair->node, METHOD_EXEC, &error));)
        g_ptr_array_add(calls, call);
    assert_int_equal(calls->len, CHANNEL_CALLS_MAX);
    assert_error(&error, CODE_RESOURCE_EXHAUSTED, "calls open");
    assert_echoes(calls->pdata[CHANNEL_CALLS_MAX - 1], 10);
}

#define paired_test(test) cmocka_unit_test_setup_teardown(test, start_pair, stop_pair)

int main(void)
{
    const struct CMUnitTest tests[] = {
        paired_test(messages_of_any_size_arrive_whole),
        paired_test(an_error_crosses_as_text_with_its_code),
        paired_test(a_stalled_call_holds_up_only_itself),
        paired_test(a_new_node_gets_past_a_torn_frame),
        paired_test(open_calls_are_bounded),
        cmocka_unit_test(a_guest_that_breaks_a_rule_loses_its_channel),
        cmocka_unit_test(a_guest_of_another_version_is_told_apart),
        cmocka_unit_test(random_frames_end_the_call_and_nothing_else),
    };

    return run_tests_on_loop(tests);
}
