/* What a guest says on its channel: frames, and in them the reply to any of its methods. */
#include "common/base/method.h"
#include "common/base/screen.h"
#include "common/channel/frame.h"
#include "tests/fuzz/fuzz.h"

static void read_reply(const struct frame *frame)
{
    g_autoptr(GBytes) payload = g_bytes_new(frame->payload, frame->size);

    for (const struct method *method = methods; method < methods + METHOD_COUNT; method++)
        if (method->route == PB_ROUTE_GUEST && pb_screen(method->response, payload, NULL))
            pb_free(pb_unpack(method->response, payload, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *nonce;
    struct frame frame;

    g_assert(frame_find_greeting(data, size, &nonce) <= size);
    g_assert(!nonce || nonce + NONCE_SIZE <= data + size);
    for (ssize_t used; (used = frame_read(data, size, &frame)) > 0; data += used, size -= used) {
        g_assert((size_t)used <= size);
        read_reply(&frame);
    }
    return 0;
}
