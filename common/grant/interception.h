/* The message that carries a sandbox's secrets. */
#pragma once

#include "common/base/method.h"

/* Wipes the secrets and keys of one that pb_free suits, and leaves the grants. Accepts NULL. */
void interception_blank(PbInterception *self);

/* NULL if the grant does not name that domain and port. */
const PbGrantTarget *grant_target(const PbGrant *grant, const char *domain, uint16_t port);
