#include "common/link/repairs.h"

#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <nng/nng.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PROBE_SECONDS 5

/*
 * nng 1.5 takes an EPIPE on a new connection to mean that it was itself closed, and never accepts
 * or dials again (nanomsg/nng#1518). One program dying at that moment would cut off the cluster.
 * So sendmsg and getsockopt below stand in for libc's, through which nng can see that error, and
 * report the same event as a reset.
 */
static void call_it_a_reset(int *error)
{
    if (*error == EPIPE)
        *error = ECONNRESET;
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    ssize_t sent = syscall(SYS_sendmsg, fd, message, flags);

    if (sent < 0)
        call_it_a_reset(&errno);
    return sent;
}

int getsockopt(int fd, int level, int optname, void *optval, socklen_t *optlen)
{
    int result = (int)syscall(SYS_getsockopt, fd, level, optname, optval, optlen);

    if (result == 0 && level == SOL_SOCKET && optname == SO_ERROR && *optlen == sizeof(int))
        call_it_a_reset(optval);
    return result;
}

/*
 * nng 1.5 waits for ever in a TLS handshake, and dials no more, if the peer's machine has died. The
 * kernel's probes find that out, but nng can only turn them on, and they would begin after 2 hours.
 * Other callers set times of their own afterwards.
 */
int setsockopt(int fd, int level, int optname, const void *optval, socklen_t optlen)
{
    static const int seconds = PROBE_SECONDS;

    if (level == SOL_SOCKET && optname == SO_KEEPALIVE) {
        syscall(SYS_setsockopt, fd, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
        syscall(SYS_setsockopt, fd, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    }
    return (int)syscall(SYS_setsockopt, fd, level, optname, optval, optlen);
}

/*
 * A message takes several reads or writes. If its pipe is closed between two, nng 1.5 refuses the
 * next one without calling back, so the message is never finished. The one thread that frees pipes
 * then waits for it for ever, and no dialler in the process dials again. These two call back.
 */
typedef void (*transfer_fn)(nng_stream *stream, nng_aio *aio);

static transfer_fn real_send, real_receive;

/* The caller's lock keeps the aio alive. One that did start is ended with another error. */
static void finish_if_refused(nng_aio *aio)
{
    if (NNG_MINOR_VERSION == 5 && nng_aio_result(aio) == NNG_ECANCELED)
        nng_aio_finish(aio, NNG_ECONNSHUT);
}

void nng_stream_send(nng_stream *stream, nng_aio *aio)
{
    real_send(stream, aio);
    finish_if_refused(aio);
}

void nng_stream_recv(nng_stream *stream, nng_aio *aio)
{
    real_receive(stream, aio);
    finish_if_refused(aio);
}

void repairs_install(void)
{
    if (real_send)
        return;
    real_send = (transfer_fn)dlsym(RTLD_NEXT, "nng_stream_send");
    real_receive = (transfer_fn)dlsym(RTLD_NEXT, "nng_stream_recv");
}
