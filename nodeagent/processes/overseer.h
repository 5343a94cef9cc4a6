/* The guest keeps a command's timeout and obeys a cancel, but its tenant can stop it doing so. */
#pragma once

#include "nodeagent/processes/process.h"

typedef struct {
    process *of;
    stream *events;
    bool overtime;
    size_t overtime_bytes;
    PbEndReason cut_off; /* set if it has broken the stream */
    fiber *fiber;
} overseer;

/* Breaks the stream of events if the guest lets the command run on for some seconds. */
void overseer_start(overseer *self, process *of, stream *events);

/* The guest's next message, screened. Free it with pb_free. */
void *overseer_receive(overseer *self, const ProtobufCMessageDescriptor *type, GBytes **packed,
                       GError **err);

void overseer_stop(overseer *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(overseer, overseer_stop)
