/* The bytes of a large file, read or written a mebibyte at a time. Every call here blocks. */
#pragma once

#include "common/base/message.h"

#define BULK_BYTES ((size_t)1 << 20)

/* Zero is empty. */
struct bulk {
    uint8_t *bytes;
    size_t size;
    size_t taken;
};

/*
 * From now on, such files go round the page cache. In a guest, caching costs more than the whole
 * transfer, and would fill the guest's memory with what its host has cached already.
 */
void bulk_bypass_cache(void);

/* Each of these sets errno on failure. */

/* Up to `most` of the file's next bytes, which are good until the next call; none at its end. */
bool bulk_read(struct bulk *self, int fd, size_t most, ProtobufCBinaryData *piece);

/* For a file in several pieces. All is written by the time that the last has been. */
bool bulk_write(struct bulk *self, int fd, ProtobufCBinaryData piece, bool last);

/* For the next file. */
void bulk_reset(struct bulk *self);
void bulk_clear(struct bulk *self);
