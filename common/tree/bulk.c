#include "common/tree/bulk.h"

#include <errno.h>

#include "common/base/file.h"
#include "common/tree/draft.h"

#define PAGE 4096

static int direct;

void bulk_bypass_cache(void)
{
    direct = O_DIRECT;
}

static uint8_t *bytes_for(struct bulk *self)
{
    return self->bytes = self->bytes ?: g_aligned_alloc(1, BULK_BYTES, PAGE);
}

/* Some file systems, and any odd offset, need the cache. */
static bool needs_cache(int fd)
{
    return errno == EINVAL && direct && fcntl(fd, F_SETFL, 0) == 0;
}

bool bulk_read(struct bulk *self, int fd, size_t most, ProtobufCBinaryData *piece)
{
    if (self->taken == self->size) {
        if (direct && !self->size)
            fcntl(fd, F_SETFL, direct);
        ssize_t count = read(fd, bytes_for(self), BULK_BYTES);
        if (count < 0 && (!needs_cache(fd) || (count = read(fd, self->bytes, BULK_BYTES)) < 0))
            return false;
        self->size = count;
        self->taken = 0;
    }
    *piece =
        (ProtobufCBinaryData){ MIN(most, self->size - self->taken), self->bytes + self->taken };
    self->taken += piece->len;
    return true;
}

static bool flush(struct bulk *self, int fd)
{
    ProtobufCBinaryData rest = { self->size, self->bytes };

    if (direct)
        fcntl(fd, F_SETFL, self->size == BULK_BYTES ? direct : 0);
    ssize_t count = write(fd, rest.data, rest.len);
    self->size = 0;
    if (count == (ssize_t)rest.len)
        return true;
    if (direct)
        fcntl(fd, F_SETFL, 0);
    rest.data += MAX(count, 0);
    rest.len -= MAX(count, 0);
    return write_all(fd, rest.data, rest.len);
}

bool bulk_write(struct bulk *self, int fd, ProtobufCBinaryData piece, bool last)
{
    while (piece.len) {
        size_t size = MIN(piece.len, BULK_BYTES - self->size);

        memcpy(bytes_for(self) + self->size, piece.data, size);
        self->size += size;
        piece = (ProtobufCBinaryData){ piece.len - size, piece.data + size };
        if (self->size == BULK_BYTES && !flush(self, fd))
            return false;
    }
    return !last || flush(self, fd);
}

void bulk_reset(struct bulk *self)
{
    self->size = self->taken = 0;
}

void bulk_clear(struct bulk *self)
{
    g_aligned_free(self->bytes);
    *self = (struct bulk){ 0 };
}
