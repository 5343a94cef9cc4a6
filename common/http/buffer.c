#include "common/http/buffer.h"

void buffer_append(struct buffer *buffer, const void *data, size_t size)
{
    if (size == 0)
        return;
    if (!buffer->store)
        buffer->store = g_byte_array_new();
    size_t taken = buffer->store->len - buffer->size;
    /* Moving no more than was taken keeps the cost linear. */
    if (taken > buffer->size)
        g_byte_array_remove_range(buffer->store, 0, taken);
    g_byte_array_append(buffer->store, data, size);
    buffer->size += size;
    buffer->data = buffer->store->data + buffer->store->len - buffer->size;
}

void buffer_drop(struct buffer *buffer, size_t size)
{
    g_assert(size <= buffer->size);
    if (size == 0)
        return;
    buffer->data += size;
    buffer->size -= size;
}

void buffer_clear(struct buffer *buffer)
{
    g_clear_pointer(&buffer->store, g_byte_array_unref);
    *buffer = (struct buffer){ 0 };
}
