/* Where Paddock listens on this machine, so that an opened loopback does not lead to it. */
#pragma once

#include "common/base/error.h"

/*
 * Adds, as uint32_t, each TCP port on which etcd or one of Paddock's programs listens: those of
 * any cluster, and `paddock forward`'s too. It blocks.
 */
bool own_ports_find(GArray *ports, GError **err);
