/*
 * Reads, checks and prunes the whole audit log, which takes the key that only schedulers have.
 * Each call blocks, and may be made on any thread.
 */
#pragma once

#include "common/audit/chain.h"

#define PAGE_BUDGET ((int64_t)16 << 20)

struct auditor {
    struct secret_key root;
    const char *cluster_id;
    int64_t first_hour; /* earlier ones have expired */
    int64_t budget;     /* about how many bytes to read for one page, or of one chain */
};

/* Whose entries may be shown. */
struct reader {
    const char *tenant; /* "" for everyone's */
    int64_t created_us; /* the tenant's; 0 for an operator, who sees earlier ones of that name */
};

/* Free these replies with pb_free. */
PbListAuditResponse *auditor_search(const struct auditor *self, struct reader reader,
                                    const PbListAuditRequest *request, GError **err);

/* `anchors` is from anchors_copy, and must be older than what is in the store. */
PbVerifyAuditResponse *auditor_verify(const struct auditor *self, GHashTable *anchors,
                                      const char *page_token, GError **err);

/*
 * A writer that is gone, or a scheduler that stands by, cannot anchor its last batches. This gives
 * a PbAnchorChainRequest for each chain that goes on soundly past its anchor.
 */
GPtrArray *auditor_find_unanchored(const struct auditor *self, GHashTable *anchors, GError **err);

/* Deletes what expired more than an hour ago, and so is no longer being read. */
bool auditor_sweep(const struct auditor *self, GError **err);
