/* Bytes that are added at the back and taken from the front. Zero is empty. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct buffer {
    GByteArray *store;
    const uint8_t *data; /* good until the next change */
    size_t size;
};

void buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_drop(struct buffer *buffer, size_t size);
void buffer_clear(struct buffer *buffer);
