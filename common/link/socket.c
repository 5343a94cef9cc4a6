#include "common/link/socket.h"

#include <nng/protocol/reqrep0/rep.h>
#include <nng/protocol/reqrep0/req.h>
#include <nng/supplemental/tls/tls.h>

#include "common/http/address.h"
#include "common/link/handshake.h"
#include "common/link/repairs.h"
#include "common/loop/loop.h"

#define REDIAL_MIN_MS 80
#define REDIAL_MAX_MS 30000
/* Room for a hello. protobuf-c can take quadratic time over a crafted message. */
#define STRANGER_FRAME_MAX ((size_t)16 << 10)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_url, nng_url_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nng_tls_config, nng_tls_config_free)

void nng_must(int result)
{
    if (result != 0)
        g_error("nng: %s", nng_strerror(result));
}

static bool check(int result, const char *doing, const char *url, GError **err)
{
    return result == 0 ||
           fail(err, CODE_UNAVAILABLE, "%s %s: %s", doing, url, nng_strerror(result));
}

/* Leaves *tls NULL for plain TCP. */
static bool secure(const char *text, const identity *me, nng_tls_mode mode, nng_tls_config **tls,
                   GError **err)
{
    g_autoptr(nng_url) url = NULL;
    bool parsed = nng_url_parse(&url, text) == 0 && url->u_port && *url->u_port;

    if (parsed && g_str_equal(url->u_scheme, "tcp"))
        return host_is_loopback(url->u_hostname) ||
               fail(err, CODE_INVALID_ARGUMENT,
                    "%s is not encrypted, so it must be on loopback; use tls+tcp://", text);
    if (!parsed || !g_str_equal(url->u_scheme, "tls+tcp"))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "\"%s\" is neither tcp://HOST:PORT nor tls+tcp://HOST:PORT", text);
    return check(nng_tls_config_alloc(tls, mode), "set up TLS for", text, err) &&
           check(nng_tls_config_ca_chain(*tls, me->ca, NULL), "use ca.crt for", text, err) &&
           check(nng_tls_config_own_cert(*tls, me->certificate, me->key, NULL), "use tls.crt for",
                 text, err) &&
           check(nng_tls_config_auth_mode(*tls, NNG_TLS_AUTH_MODE_REQUIRED), "set up TLS for", text,
                 err);
}

struct pipe_event {
    struct link_socket *socket;
    nng_pipe pipe;
    nng_pipe_ev kind;
};

static void deliver_pipe_event(void *arg)
{
    g_autofree struct pipe_event *event = arg;
    struct link_socket *self = event->socket;

    (event->kind == NNG_PIPE_EV_REM_POST ? self->removed : self->added)(self, event->pipe);
}

static void post_pipe_event(nng_pipe pipe, nng_pipe_ev kind, void *arg)
{
    struct pipe_event event = { arg, pipe, kind };

    loop_post(deliver_pipe_event, g_memdup2(&event, sizeof event));
}

static void open_socket(struct link_socket *self, int (*open)(nng_socket *), nng_pipe_ev added)
{
    loop_get();
    repairs_install();
    nng_must(open(&self->nng));
    nng_must(nng_socket_set_size(self->nng, NNG_OPT_RECVMAXSZ, MESSAGE_MAX + 2 * FRAME_FULL));
    nng_must(nng_pipe_notify(self->nng, added, post_pipe_event, self));
    nng_must(nng_pipe_notify(self->nng, NNG_PIPE_EV_REM_POST, post_pipe_event, self));
}

static void use_tls(const struct link_socket *self, nng_tls_config *tls)
{
    if (tls && self->listener.id)
        nng_must(nng_listener_set_ptr(self->listener, NNG_OPT_TLS_CONFIG, tls));
    if (tls && self->dialer.id) {
        nng_must(nng_tls_config_server_name(tls, SCHEDULER_IDENTITY));
        nng_must(nng_dialer_set_ptr(self->dialer, NNG_OPT_TLS_CONFIG, tls));
    }
}

void socket_refresh(const struct link_socket *self, const char *url, const identity *me)
{
    g_autoptr(nng_tls_config) tls = NULL;

    if (secure(url, me, self->listener.id ? NNG_TLS_MODE_SERVER : NNG_TLS_MODE_CLIENT, &tls, NULL))
        use_tls(self, tls);
}

bool socket_listen(struct link_socket *self, const char *url, const identity *me, GError **err)
{
    g_autoptr(nng_tls_config) tls = NULL;

    if (!secure(url, me, NNG_TLS_MODE_SERVER, &tls, err))
        return false;
    /* Only this event is sure to come before the pipe's first message. */
    open_socket(self, nng_rep0_open, NNG_PIPE_EV_ADD_PRE);
    if (!check(nng_listener_create(&self->listener, self->nng, url), "listen on", url, err))
        return false;
    nng_must(nng_listener_set_bool(self->listener, NNG_OPT_TCP_NODELAY, true));
    nng_must(nng_listener_set_bool(self->listener, NNG_OPT_TCP_KEEPALIVE, true));
    use_tls(self, tls);
    return check(nng_listener_start(self->listener, 0), "listen on", url, err);
}

void socket_pace(const struct link_socket *self, uint32_t redial_ms)
{
    /* nng waits a random part of this time, so peers do not come back all at once. */
    nng_duration most = (nng_duration)CLAMP(redial_ms, REDIAL_MIN_MS, REDIAL_MAX_MS);

    nng_must(nng_dialer_set_ms(self->dialer, NNG_OPT_RECONNMINT, most));
    nng_must(nng_dialer_set_ms(self->dialer, NNG_OPT_RECONNMAXT, most));
}

bool socket_dial(struct link_socket *self, const char *url, const identity *me, GError **err)
{
    g_autoptr(nng_tls_config) tls = NULL;

    if (!secure(url, me, NNG_TLS_MODE_CLIENT, &tls, err))
        return false;
    open_socket(self, nng_req0_open, NNG_PIPE_EV_ADD_POST);
    /* Or nng would send a request again, and the scheduler would act on it twice. */
    nng_must(nng_socket_set_ms(self->nng, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE));
    if (!check(nng_dialer_create(&self->dialer, self->nng, url), "dial", url, err))
        return false;
    socket_pace(self, 0);
    nng_must(nng_dialer_set_bool(self->dialer, NNG_OPT_TCP_NODELAY, true));
    nng_must(nng_dialer_set_bool(self->dialer, NNG_OPT_TCP_KEEPALIVE, true));
    use_tls(self, tls);
    return check(nng_dialer_start(self->dialer, NNG_FLAG_NONBLOCK), "dial", url, err);
}

nng_msg *frame_pack(const PbLinkFrame *frame, const GByteArray *envelopes)
{
    size_t head = protobuf_c_message_get_packed_size(&frame->base);
    nng_msg *message;

    nng_must(nng_msg_alloc(&message, head + (envelopes ? envelopes->len : 0)));
    protobuf_c_message_pack(&frame->base, nng_msg_body(message));
    if (envelopes)
        memcpy((uint8_t *)nng_msg_body(message) + head, envelopes->data, envelopes->len);
    return message;
}

PbLinkFrame *frame_take(nng_msg *message, bool proved)
{
    bool fits = proved || nng_msg_len(message) <= STRANGER_FRAME_MAX;
    void *frame = !fits ? NULL
                        : protobuf_c_message_unpack(PB_TYPE(LinkFrame), NULL, nng_msg_len(message),
                                                    nng_msg_body(message));

    nng_msg_free(message);
    return frame;
}
