#include "common/http/sock.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <poll.h>

#include "common/http/address.h"
#include "common/loop/io.h"
#include "common/pki/pem.h"

#define CLOSED "the other end closed the connection"

struct sock {
    io *io;
    SSL *ssl;
    size_t unsent;
    bool undrained; /* TLS may have more to say without the socket being readable */
};

/* The kernel's probes find a vanished peer within a minute, and spare one that is suspended. */
static const struct {
    int level;
    int name;
    int value;
} options[] = {
    { IPPROTO_TCP, TCP_NODELAY, 1 },   { SOL_SOCKET, SO_KEEPALIVE, 1 },
    { IPPROTO_TCP, TCP_KEEPIDLE, 30 }, { IPPROTO_TCP, TCP_KEEPINTVL, 10 },
    { IPPROTO_TCP, TCP_KEEPCNT, 3 },
};

static bool fail_network(GError **err, int cause)
{
    return fail(err, CODE_UNAVAILABLE, "%s", cause ? g_strerror(cause) : CLOSED);
}

static sock *sock_new(int fd, GError **err)
{
    io *watched = io_new(fd, err);

    if (!watched)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        setsockopt(fd, options[i].level, options[i].name, &options[i].value, sizeof(int));
    return g_memdup2(&(sock){ watched }, sizeof(sock));
}

void sock_close(sock *self)
{
    if (!self)
        return;
    if (self->ssl)
        SSL_free(self->ssl);
    io_close(self->io);
    g_free(self);
}

/* After a TLS call that failed: waits until it is worth repeating, or says why it is not. */
static bool tls_wait(sock *self, int result, GError **err)
{
    int cause = errno;
    long verdict = SSL_get_verify_result(self->ssl);

    switch (SSL_get_error(self->ssl, result)) {
    case SSL_ERROR_WANT_READ:
        return io_wait(self->io, UV_READABLE, err);
    case SSL_ERROR_WANT_WRITE:
        return io_wait(self->io, UV_WRITABLE, err);
    case SSL_ERROR_ZERO_RETURN:
        return fail_network(err, 0);
    case SSL_ERROR_SYSCALL:
        return fail_network(err, cause);
    default:
        fail_openssl(err, CODE_UNAVAILABLE,
                     verdict == X509_V_OK ? "TLS" : X509_verify_cert_error_string(verdict));
        return false;
    }
}

/* server_name is NULL for the server's own end. */
static bool tls_prepare(sock *self, tls *secure, const char *server_name, GError **err)
{
    self->ssl = SSL_new(tls_context(secure));
    if (!self->ssl || !SSL_set_fd(self->ssl, io_fd(self->io)) ||
        (server_name && !SSL_set1_host(self->ssl, server_name)))
        return fail_openssl(err, CODE_INTERNAL, "start TLS");
    if (server_name && !g_hostname_is_ip_address(server_name))
        SSL_set_tlsext_host_name(self->ssl, server_name);
    (server_name ? SSL_set_connect_state : SSL_set_accept_state)(self->ssl);
    return true;
}

static bool tls_shake_hands(sock *self, GError **err)
{
    for (;;) {
        ERR_clear_error();
        int result = SSL_do_handshake(self->ssl);

        self->undrained = true;
        if (result == 1)
            return true;
        if (!tls_wait(self, result, err))
            return false;
    }
}

static bool tls_start(sock *self, tls *secure, const char *server_name, GError **err)
{
    return tls_prepare(self, secure, server_name, err) && tls_shake_hands(self, err);
}

static sock *dial_one(const addresses *to, GError **err)
{
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    if (fd < 0) {
        fail_network(err, errno);
        return NULL;
    }
    g_autoptr(sock) self = sock_new(fd, err);
    return self && io_connect(self->io, to->ai_addr, to->ai_addrlen, err) ? g_steal_pointer(&self)
                                                                          : NULL;
}

sock *sock_dial(const char *host, int port, tls *secure, const char *server_name, GError **err)
{
    g_autoptr(addresses) found = address_resolve(host, port, err);
    g_autoptr(sock) self = NULL;

    for (const addresses *to = found; to && !self; to = to->ai_next)
        self = dial_one(to, to->ai_next ? NULL : err);
    if (!self || (secure && !tls_start(self, secure, server_name, err)))
        return NULL;
    return g_steal_pointer(&self);
}

sock *sock_secure(int fd, tls *secure, const char *server_name, GError **err)
{
    g_autoptr(sock) self = sock_new(fd, err);

    if (!self || (secure && !tls_start(self, secure, server_name, err)))
        return NULL;
    return g_steal_pointer(&self);
}

sock *sock_accept(int fd, tls *secure, GError **err)
{
    return sock_secure(fd, secure, NULL, err);
}

/* OpenSSL then reads those bytes before the socket's. */
static bool tls_unread(sock *self, const void *seen, size_t size, GError **err)
{
    g_autoptr(BIO) filter = BIO_new(BIO_f_buffer());

    if (!filter || (size && BIO_set_buffer_read_data(filter, (void *)seen, size) != 1))
        return fail_openssl(err, CODE_INTERNAL, "start TLS");
    SSL_set0_rbio(self->ssl,
                  BIO_push(g_steal_pointer(&filter), BIO_new_socket(io_fd(self->io), BIO_NOCLOSE)));
    return true;
}

sock *sock_accept_after(int fd, const void *seen, size_t seen_size, tls *secure, GError **err)
{
    g_autoptr(sock) self = sock_new(fd, err);

    if (!self || !tls_prepare(self, secure, NULL, err) || !tls_unread(self, seen, seen_size, err) ||
        !tls_shake_hands(self, err))
        return NULL;
    return g_steal_pointer(&self);
}

static bool tls_has_pending(const sock *self)
{
    return SSL_has_pending(self->ssl) || BIO_pending(SSL_get_rbio(self->ssl)) > 0;
}

static bool tls_read(sock *self, uint8_t *buffer, size_t *size, GError **err)
{
    size_t done = 0;

    /* Either way the loop has a turn, so an endless writer cannot starve it. */
    if (self->undrained)
        fiber_yield();
    if (self->undrained ? !fiber_check(err) : !io_wait(self->io, UV_READABLE, err))
        return false;
    while (done == 0 || (done < *size && tls_has_pending(self))) {
        size_t count = 0;

        ERR_clear_error();
        int result = SSL_read_ex(self->ssl, buffer + done, *size - done, &count);
        self->undrained = result != 1 || tls_has_pending(self);
        if (result == 1)
            done += count;
        else if (done > 0)
            break;
        else if (!tls_wait(self, result, err))
            return false;
    }
    *size = done;
    return true;
}

/* Gives a failed system call the code of a failed network. */
static bool fail_io(GError **err)
{
    if (err && error_code(*err) == CODE_INTERNAL)
        (*err)->code = CODE_UNAVAILABLE;
    return false;
}

bool sock_read(sock *self, void *buffer, size_t *size, GError **err)
{
    if (self->ssl)
        return tls_read(self, buffer, size, err);
    if (!io_read(self->io, buffer, size, err))
        return fail_io(err);
    return *size > 0 || fail_network(err, 0);
}

static bool tls_write(sock *self, const void *data, size_t size, GError **err)
{
    while (size > 0) {
        ERR_clear_error();
        int result = SSL_write_ex(self->ssl, data, size, &(size_t){ 0 });

        if (result == 1)
            break;
        if (!tls_wait(self, result, err))
            return false;
    }
    return true;
}

static void set_cork(const sock *self, int on)
{
    setsockopt(io_fd(self->io), IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

static bool write_whole(sock *self, const void *data, size_t size, GError **err)
{
    if (!self->ssl)
        return io_write(self->io, data, size, err) || fail_io(err);
    /* Each record is a write of its own, which would wake the peer. */
    bool several = size > SSL3_RT_MAX_PLAIN_LENGTH;
    if (several)
        set_cork(self, 1);
    bool ok = tls_write(self, data, size, err);
    if (several)
        set_cork(self, 0);
    return ok;
}

bool sock_write(sock *self, const void *data, size_t size, GError **err)
{
    self->unsent = size;
    bool ok = write_whole(self, data, size, err);
    self->unsent = 0;
    return ok;
}

size_t sock_unsent(const sock *self)
{
    return self->unsent;
}

void sock_shutdown(sock *self, int how)
{
    shutdown(io_fd(self->io), how);
}

void sock_finish(sock *self)
{
    for (int result; ERR_clear_error(), (result = SSL_shutdown(self->ssl)) < 0;)
        if (!tls_wait(self, result, NULL))
            break;
    sock_shutdown(self, SHUT_WR);
}

bool sock_has_ended(const sock *self)
{
    return SSL_get_shutdown(self->ssl) & SSL_RECEIVED_SHUTDOWN;
}

static bool is_ready(const sock *self, short events)
{
    return poll(&(struct pollfd){ io_fd(self->io), events }, 1, 0) > 0;
}

bool sock_has_input(const sock *self)
{
    return is_ready(self, POLLIN);
}

bool sock_is_hung_up(const sock *self)
{
    return is_ready(self, POLLRDHUP);
}

char *sock_peer_name(const sock *self)
{
    X509 *certificate = self->ssl ? SSL_get0_peer_certificate(self->ssl) : NULL;

    return certificate ? certificate_name(certificate, NULL) : NULL;
}
