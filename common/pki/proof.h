/* Proving an identity where TLS cannot say who the peer is. */
#pragma once

#include "common/pki/identity.h"

/* Signs a statement, which should hold a challenge of the verifier's. */
GBytes *proof_sign(const identity *self, const char *statement, GError **err);

/*
 * Gives the name in a PEM certificate, if self's authority issued it and its key signed the
 * statement. Anything else is UNAUTHENTICATED.
 */
char *proof_verify(const identity *self, const char *certificate, const char *statement,
                   const void *signature, size_t signature_size, GError **err);
