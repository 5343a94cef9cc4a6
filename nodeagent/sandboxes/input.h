/* Carries a caller's messages to a guest, which need not read them. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

struct input {
    const sandbox *target;
    stream *from, *to;
    bool past_first; /* the call's first message has been taken already */
};

/* For a fiber of its own. If it fails, it breaks `to`, whose reader then has the reason. */
void input_relay(void *input);
