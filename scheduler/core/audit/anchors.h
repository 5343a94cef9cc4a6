/* What etcd holds for the audit log: where each chain stands, and how long entries are kept. */
#pragma once

#include "common/audit/chain.h"
#include "scheduler/core/core.h"

/* Entries of earlier hours have expired. */
int64_t audit_first_hour(const core *c, int64_t wall_us);

/* `writer` is who has proved to be asking. Free the reply with pb_free. */
PbOpenedChain *chain_open(const core *c, const struct secret_key *root, const char *writer,
                          const char *chain, int64_t wall_us, GError **err);

/* The anchor is written as an action. */
bool chain_anchor(core *c, const char *writer, const PbAnchorChainRequest *request, GError **err);

/* A copy of each anchor that has not expired, as a struct anchorage, by its chain's name. */
GHashTable *anchors_copy(const core *c, int64_t wall_us);

void anchors_drop_expired(core *c);

/*
 * Whose entries an authorized key may ask for. For an operator, *tenant is as asked, and
 * *created_us is 0. *tenant is borrowed.
 */
bool audit_scope(core *c, const char *key_id, const char **tenant, int64_t *created_us,
                 GError **err);
