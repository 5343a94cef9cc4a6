/*
 * Descriptors 0, 1 and 2, for fibers. They may be of any kind, and the caller's shell shares their
 * flags, so they are never made non-blocking.
 */
#pragma once

#include "common/base/error.h"

/* Call before anything is opened: it fills closed descriptors with /dev/null. */
void stdio_init(void);

/* As io_read. A background job waits here until its terminal is given back. */
bool stdio_read(void *buffer, size_t *size, GError **err);

/* Writes all of it to descriptor 1 or 2. */
bool stdio_write(int fd, const void *data, size_t size, GError **err);

/* Whether a write failed because nobody reads the other end any more. */
bool stdio_reader_left(const GError *error);
