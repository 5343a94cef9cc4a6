/* nng, set up the same way at both ends. Sockets last as long as the process. */
#pragma once

#include <nng/nng.h>

#include "common/base/method.h"
#include "common/pki/identity.h"

/* No frame grows past this by more than one envelope. */
#define FRAME_FULL ((size_t)1 << 20)

struct link_socket {
    nng_socket nng;
    nng_listener listener; /* one of these two is 0 */
    nng_dialer dialer;
    /* Both run on the loop. A pipe may be added before the end of the last one is heard. */
    void (*added)(struct link_socket *self, nng_pipe pipe);
    void (*removed)(struct link_socket *self, nng_pipe pipe);
};

/* Set the callbacks first. A URL is tcp://, on loopback only, or tls+tcp:// for mutual TLS. */
bool socket_listen(struct link_socket *self, const char *url, const identity *me, GError **err);

/* Dials in the background, and again whenever the pipe closes. */
bool socket_dial(struct link_socket *self, const char *url, const identity *me, GError **err);

/* Sets the longest wait before each redial; 0 for the shortest. */
void socket_pace(const struct link_socket *self, uint32_t redial_ms);

/* Makes later connections with the identity as it is now. */
void socket_refresh(const struct link_socket *self, const char *url, const identity *me);

/* The frame, then `envelopes`, which is more of a packed frame and may be NULL. */
nng_msg *frame_pack(const PbLinkFrame *frame, const GByteArray *envelopes);

/* Takes the message. NULL if it is not a frame, or too large for a sender not yet proved. */
PbLinkFrame *frame_take(nng_msg *message, bool proved);

/* For calls that fail only when memory is out. */
void nng_must(int result);
