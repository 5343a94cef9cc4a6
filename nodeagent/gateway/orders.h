/* What the node tells the gateway. */
#pragma once

#include "common/base/method.h"
#include "common/loop/stream.h"

/* Serves the node's one call. */
bool orders_serve(const struct method *method, stream *call, GError **err);
