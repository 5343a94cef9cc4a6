/* The names by which a sandbox reaches its companions. */
#pragma once

#include "common/base/method.h"

/* Follows a companion's host. */
#define COMPANION_DOMAIN ".paddock.internal"
#define COMPANIONS_MAX 16
#define COMPANION_PORTS_MAX 16

bool companion_host_check(const char *host, GError **err);

/* The one that has this whole name, or NULL. */
const PbCompanion *companion_named(const PbEgress *egress, const char *name);

bool companion_has_port(const PbCompanion *self, uint32_t port);
