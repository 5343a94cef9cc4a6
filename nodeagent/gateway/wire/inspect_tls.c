/* A server may ask for a second hello, so that is judged too. All that follows is encrypted. */
#include "nodeagent/gateway/wire/inspection.h"

#define MALFORMED "a malformed TLS hello"

static size_t size_at(const uint8_t *data, size_t width)
{
    size_t size = 0;

    for (size_t i = 0; i < width; i++)
        size = size << 8 | data[i];
    return size;
}

static struct finding take_hello(inspector *self, size_t size)
{
    const GByteArray *message = self->tls.message;
    struct hello *hello = &self->tls.hello;

    if (message->len != TLS_MESSAGE_HEADER + size || *message->data != TLS_CLIENT_HELLO ||
        !hello_read(message->data + TLS_MESSAGE_HEADER, size, hello))
        return inspection_oddity(self, MALFORMED);
    if (self->rigor == RIGOR_WEB && !*hello->name)
        return inspection_oddity(self, "TLS that names no server");
    g_byte_array_set_size(self->tls.message, 0);

    struct finding found = inspection_pass(self, FOUND_HEAD);
    found.name = *hello->name ? hello->name : NULL;
    found.hides_name = hello->hides_name;
    found.asks = self->rigor != RIGOR_LOOSE && !self->tls.again;
    self->finished = !found.asks;
    return found;
}

struct finding tls_next(inspector *self)
{
    GByteArray *message = self->tls.message;

    while (self->held->len - self->read >= TLS_RECORD_HEADER) {
        const uint8_t *record = self->held->data + self->read;
        size_t size = size_at(record + 3, 2);
        bool handshake = *record == TLS_HANDSHAKE;

        /* Between two hellos there may be early data, an alert or a change of cipher. */
        if (!size || record[1] != 3 || (!handshake && (message->len || !self->tls.again)))
            return inspection_oddity(self, MALFORMED);
        if (self->held->len - self->read - TLS_RECORD_HEADER < size)
            break;
        self->read += TLS_RECORD_HEADER + size;
        if (!handshake)
            return inspection_pass(self, FOUND_BYTES);
        if (self->read - self->passed > HEAD_MAX)
            return inspection_oddity(self, "a TLS hello of over 64 KiB");
        g_byte_array_append(message, record + TLS_RECORD_HEADER, size);
        size = message->len < TLS_MESSAGE_HEADER ? HEAD_MAX : size_at(message->data + 1, 3);
        if (message->len >= TLS_MESSAGE_HEADER + size)
            return take_hello(self, size);
    }
    return (struct finding){ FOUND_NOTHING, .protocol = "tls" };
}

bool tls_hear(inspector *self)
{
    const GByteArray *answer = self->answer;
    bool whole = answer->len >= TLS_RETRY_SIZE;

    if (!whole && *answer->data == TLS_HANDSHAKE)
        return false;
    self->tls.again = whole && hello_is_asked_again(answer->data);
    self->finished = !self->tls.again;
    return true;
}
