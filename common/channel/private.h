/* What the two halves of a channel share: channel.c keeps the line, and call.c the calls on it. */
#pragma once

#include "common/channel/channel.h"
#include "common/channel/frame.h"
#include "common/loop/io.h"

#define BACKLOG_MAX ((size_t)256 << 10)

/* Counted: held by its owner, its two fibers and each call. */
struct channel {
    io *line;
    bool is_node;
    channel_serve_fn serve;
    uint8_t nonce[NONCE_SIZE];
    bool greeted;
    bool writing;
    bool writes_held;
    bool reads_held;
    GByteArray *in;
    GByteArray *out;
    GHashTable *calls; /* streams, by id */
    unsigned calls_max;
    uint32_t next_id; /* the node's are odd, the guest's even */
    fiber *reader;
    fiber *writer;
    GError *lost;
    struct waitq changed;
};

void channel_unref(channel *self);

/* False if the frame breaks a rule. */
bool calls_receive(channel *self, const struct frame *frame);
