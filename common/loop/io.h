/* A non-blocking descriptor that fibers read and write: a pipe, socket, pidfd or character device.
 */
#pragma once

#include <sys/socket.h>

#include "common/loop/fiber.h"

typedef struct io io;

/* Takes the descriptor, even on failure, and makes it non-blocking. */
io *io_new(int fd, GError **err);

/* A TCP socket that is ready for accept. The error is only the system's reason. */
io *io_listen(const struct sockaddr *at, socklen_t size, GError **err);

/* For a new socket. Fails with UNAVAILABLE and the system's reason. */
bool io_connect(io *self, const struct sockaddr *to, socklen_t size, GError **err);

/* No fiber may be waiting on it. Accepts NULL. */
void io_close(io *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(io, io_close)

int io_fd(const io *self);

/* events is UV_READABLE or UV_WRITABLE. A hang-up or an error counts as ready. */
bool io_wait(io *self, int events, GError **err);

/* Waits for at least one byte. *size is the room on entry and the count on return: 0 at the end. */
bool io_read(io *self, void *buffer, size_t *size, GError **err);

/* Writes all of it. */
bool io_write(io *self, const void *data, size_t size, GError **err);
