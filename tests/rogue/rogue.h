/*
 * A paddock-guest that is honest until it is asked to run one of these shell lines:
 *
 *     lie NAME            answers this very command with that lie
 *     lie NAME METHOD...  answers every later call of those methods with it
 */
#pragma once

#include "common/channel/channel.h"

struct victim {
    const struct method *method;
    stream *call;
    uint32_t id; /* of the call, in frames */
};

typedef bool (*lie_fn)(const struct victim *to, GError **err);

/* NULL if there is none of that name. */
lie_fn lie_find(const char *name);

/* Straight onto the line, while nothing else in paddock-guest runs. */
void line_write(const void *data, size_t size);

/* From now on, all that the guest says goes a byte at a time. */
void line_drip(void);
