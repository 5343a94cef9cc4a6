/*
 * A TCP connection, with or without TLS, that one fiber may read while another writes. The
 * network's failures are UNAVAILABLE.
 */
#pragma once

#include "common/http/tls.h"
#include "common/loop/fiber.h"

/* A good size for one read. */
#define SOCK_BATCH ((size_t)64 << 10)

typedef struct sock sock;

/* If secure is set, the server's certificate must say server_name. */
sock *sock_dial(const char *host, int port, tls *secure, const char *server_name, GError **err);

/* Takes the descriptor, even on failure. secure may be NULL. */
sock *sock_accept(int fd, tls *secure, GError **err);

/* The same with TLS, when the start of the client's handshake has been read already. */
sock *sock_accept_after(int fd, const void *seen, size_t seen_size, tls *secure, GError **err);

/* As sock_dial with TLS, on a connected descriptor, which it takes even on failure. */
sock *sock_secure(int fd, tls *secure, const char *server_name, GError **err);

/* No fiber may be waiting on it. Accepts NULL. */
void sock_close(sock *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sock, sock_close)

/* *size is the room on entry and the count on return. The end of input is a failure. */
bool sock_read(sock *self, void *buffer, size_t *size, GError **err);

bool sock_write(sock *self, const void *data, size_t size, GError **err);

/* The size of the write that is waiting for the peer, if any. */
size_t sock_unsent(const sock *self);

/* how is SHUT_WR or SHUT_RDWR. */
void sock_shutdown(sock *self, int how);

/* With TLS: ends what we send so that the peer knows it to be whole, and whether the peer has. */
void sock_finish(sock *self);
bool sock_has_ended(const sock *self);

/* These ask the kernel, so they know what the loop has not yet seen. */
bool sock_has_input(const sock *self);
bool sock_is_hung_up(const sock *self);

/* The name in the peer's verified certificate, or NULL. */
char *sock_peer_name(const sock *self);
