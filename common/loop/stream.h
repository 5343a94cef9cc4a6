/*
 * One call, as two ordered flows of protobuf messages with back-pressure. HTTP and the guest
 * channel both give streams, so one pump carries a call from the client to the guest.
 *
 * The caller's end only says "no more messages". The callee's end carries the call's status and
 * finishes it. One fiber may receive while another sends.
 */
#pragma once

#include "common/base/message.h"
#include "common/loop/fiber.h"

typedef struct stream stream;

/* Sets *message to NULL at a clean end. Messages sent before a failure arrive before it. */
bool stream_recv(stream *s, GBytes **message, GError **err);

/* Waits while the peer is behind. Fails once the call is over, or if the message is refused. A
 * caller then receives why. */
bool stream_send(stream *s, GBytes *message, GError **err);

/* The same with decoded messages; free what is received with pb_free. */
bool stream_recv_pb(stream *s, const ProtobufCMessageDescriptor *type, void *message, GError **err);
bool stream_send_pb(stream *s, const void *message, GError **err);

/* Receives a message that must come. */
void *stream_expect(stream *s, const ProtobufCMessageDescriptor *type, GError **err);

/* A caller's whole unary call: sends, ends, and returns the one reply. */
void *stream_unary(stream *s, const void *request, const ProtobufCMessageDescriptor *type,
                   GError **err);

/* Whether a fiber is waiting for the peer's next message. */
bool stream_is_awaited(const stream *s);

/* Sends nothing more. status is NULL for success, and always for a caller. */
void stream_end(stream *s, const GError *status);

/* Frees it. A call that is not over is reset, which cancels the callee. Accepts NULL. */
void stream_close(stream *s);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(stream, stream_close)

/* Sees each reply on its way back; failing stops the pump. */
typedef bool (*stream_check_fn)(GBytes *reply, void *arg, GError **err);

/*
 * Relays the call that we serve (`served`) through one that we made (`onward`), both ways, until
 * the onward call is over, and gives its status. Leaves `served` open. check may be NULL.
 */
bool stream_pump(stream *served, stream *onward, stream_check_fn check, void *arg, GError **err);

/* The half of that which brings replies back, for an onward call whose requests have ended. */
bool stream_relay(stream *served, stream *onward, stream_check_fn check, void *arg, GError **err);

/* Sends a message on. It sets *err only to refuse one. */
typedef bool (*stream_send_fn)(GBytes *message, void *arg, GError **err);

/* The other half. A failure breaks `to`, whose reader then has the reason. `send` may be NULL. */
void stream_carry(stream *from, stream *to, stream_send_fn send, void *arg);

/* The rest is for transports, which embed a struct stream. Only `write` may wait. */

struct stream_ops {
    /* Whether write may be called. Call stream_wake when that turns true. */
    bool (*writable)(stream *s);
    bool (*write)(stream *s, GBytes *message, GError **err);
    /* Optional. The reader asks for a message and none is waiting. */
    void (*wanted)(stream *s);
    /* Optional. The reader took this message, so the peer may be given room for more. */
    void (*consumed)(stream *s, GBytes *message);
    void (*end)(stream *s, const GError *status);
    /* Resets the call if it is not over. What was written before `end` must still go out. */
    void (*close)(stream *s);
};

struct stream {
    const struct stream_ops *ops;
    bool is_callee;
    GQueue inbox;
    bool peer_ended;
    bool ended;
    bool awaited;
    GError *failure;
    fiber *handler; /* if set, it is cancelled when the stream breaks */
    struct waitq changed;
};

/* Takes the message. */
void stream_deliver(stream *s, GBytes *message);

/* The peer sends nothing more. Takes status, which is NULL for a clean end. */
void stream_deliver_end(stream *s, GError *status);

/* The call was reset, or its connection lost. Does nothing to a call whose status has arrived. */
void stream_break(stream *s, const GError *cause);

void stream_wake(stream *s);
