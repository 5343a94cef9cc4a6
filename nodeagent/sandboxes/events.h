/* What a guest says about a command. None of it is trusted. */
#pragma once

#include "nodeagent/sandboxes/sandbox.h"

/* The next message, which must come, both decoded and as it came. Free it with pb_free. */
void *event_receive(stream *from, const ProtobufCMessageDescriptor *type, GBytes **packed,
                    GError **err);

/* Copies an end that can be believed. */
bool event_take_end(const PbEnded *said, PbEnded *ended, GError **err);

/* Always false. */
bool fail_malformed(GError **err);

/* A unary call to the guest that runs now, which answers with nothing but its status. */
bool guest_ask(sandbox *target, enum method_id method, const void *request, GError **err);
