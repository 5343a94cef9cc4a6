#include "common/rpc/framing.h"

#define ENVELOPE_COMPRESSED 0x01
/* A length is only a promise, so no more than this is set aside on its word. */
#define RESERVE_MAX ((size_t)128 << 10)

struct envelope {
    uint8_t flags;
    uint32_t size; /* big-endian */
} __attribute__((packed));

static bool check_size(uint64_t size, GError **err)
{
    return size <= MESSAGE_MAX ||
           fail(err, CODE_RESOURCE_EXHAUSTED, "the message is over %zu MiB; send it in parts",
                MESSAGE_MAX >> 20);
}

static void take_part(struct framing *self, size_t size)
{
    g_byte_array_append(self->partial, self->http->in.data, size);
    http_consume(self->http, size);
}

static bool open_envelope(struct framing *self, GError **err)
{
    const struct envelope *envelope = (const struct envelope *)self->http->in.data;

    if (envelope->flags == ENVELOPE_COMPRESSED)
        return fail(err, CODE_INTERNAL, "a message is marked compressed, but the call is not");
    if (envelope->flags != 0)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "each message of a stream must follow a zero byte and its 32-bit length");
    self->missing = GUINT32_FROM_BE(envelope->size);
    if (!check_size(self->missing, err))
        return false;
    self->partial = g_byte_array_sized_new(MIN(self->missing, RESERVE_MAX));
    http_consume(self->http, sizeof *envelope);
    return true;
}

bool framing_take(struct framing *self, GBytes **message, GError **err)
{
    const struct buffer *in = &self->http->in;

    *message = NULL;
    if (!self->partial && in->size >= sizeof(struct envelope) && !open_envelope(self, err))
        return false;
    if (self->partial) {
        size_t size = MIN(self->missing, in->size);

        take_part(self, size);
        self->missing -= size;
        if (self->missing == 0) {
            *message = g_byte_array_free_to_bytes(g_steal_pointer(&self->partial));
            return true;
        }
    }
    if (self->http->in_ended && (self->partial || in->size > 0))
        return fail(err, CODE_INVALID_ARGUMENT, "the body ended in the middle of a message");
    return true;
}

bool framing_take_bare(struct framing *self, GBytes **message, GError **err)
{
    uint64_t promised = g_ascii_strtoull(http_header(self->http, "content-length") ?: "", NULL, 10);

    *message = NULL;
    if (!self->partial)
        self->partial = g_byte_array_new();
    if (!check_size(MAX(promised, self->partial->len + self->http->in.size), err))
        return false;
    take_part(self, self->http->in.size);
    if (self->http->in_ended)
        *message = g_byte_array_free_to_bytes(g_steal_pointer(&self->partial));
    return true;
}

void framing_write(struct framing *self, uint8_t flags, GBytes *message)
{
    size_t size;
    const void *data = g_bytes_get_data(message, &size);
    const struct envelope envelope = { flags, GUINT32_TO_BE(size) };

    http_write(self->http, &envelope, sizeof envelope);
    http_write(self->http, data, size);
}

bool framing_writable(stream *s)
{
    return http_writable(((struct framing *)s)->http);
}

void framing_clear(struct framing *self)
{
    self->http->changed = NULL;
    g_clear_pointer(&self->partial, g_byte_array_unref);
}
