/*
 * Each tenant's certificate authority. Its key stays here: a node is given only certificates for
 * its sandboxes' domains. OpenSSL makes them, so their bytes differ from one replay to the next.
 */
#pragma once

#include "scheduler/core/state.h"

/* Makes and stores it if the tenant has none. It is good until the next is stored. */
const PbAuthorityRecord *authority_ensure(core *c, const char *tenant, GError **err);

/* A certificate for the grant's domains, its key, and the authority's. Good until the next call. */
const identity *authority_certify(core *c, const char *tenant, const PbGrant *grant, GError **err);
