/* Finds the node that keeps a process's record. The node decides whether the caller may see it. */
#pragma once

#include "scheduler/core/call.h"

/* Answers an authorized Acquire that has a node_tag. */
bool locate_node(core *c, call *from, uint64_t tag, GError **err);

/* Answers an Acquire that has a node's tag. */
bool reply_with_viewer(core *c, call *to, PbAcquireResponse route);
