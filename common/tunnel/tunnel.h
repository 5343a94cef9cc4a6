/* A TCP connection carried as PortData messages. Both of its ends do the same. */
#pragma once

#include "common/base/method.h"
#include "common/loop/io.h"
#include "common/loop/stream.h"

/*
 * Carries both ways until both have ended. `early` is a message that was already received. After a
 * failure, closing the socket resets it, so that what was cut short does not pass for what ended.
 */
bool tunnel_carry(io *socket, stream *call, const PbPortData *early, GError **err);

/* Whether the failure was only that one of the connection's own ends reset it. */
bool tunnel_was_dropped(const GError *error);
