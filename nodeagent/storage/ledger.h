/*
 * The records and logs of commands, in a database of their own. A write is never synced, so it
 * survives the node's process, and the last few may be lost with its host. For fibers.
 */
#pragma once

#include "common/base/method.h"

/* Detached commands and the others each have these, so that neither kind pushes the other out. */
struct ledger_limits {
    uint64_t detached_log_bytes, attached_log_bytes; /* of one process; its last are kept */
    uint64_t sandbox_log_bytes, tenant_log_bytes;    /* the oldest output goes first */
    uint64_t sandbox_records, tenant_records;        /* the oldest that has ended goes first */
};

bool ledger_open(const char *path, const struct ledger_limits *limits, GError **err);

uint64_t ledger_log_limit(const PbProcess *process);

/* The chunks are PbLogChunk. They adjoin, and end at the record's output_bytes. */
struct ledger_entry {
    PbProcessRecord *record;
    GQueue chunks;
};

/* All or none. A log never has a hole: what comes before one is dropped. */
bool ledger_write(const struct ledger_entry *entries, size_t count, GError **err);

/* These give PbProcessRecord, oldest first. */
GPtrArray *ledger_find(const char *id, GError **err);
GPtrArray *ledger_list(const char *sandbox, GError **err);
GPtrArray *ledger_list_running(GError **err);
/* Each tenant's first of either kind. */
GPtrArray *ledger_list_oldest(GError **err);

/*
 * Up to about 512 KiB of PbLogChunk, from *offset on. If that has expired, it is OUT_OF_RANGE, or
 * with may_skip is moved up to the oldest that is kept.
 */
GPtrArray *ledger_read(const char *id, uint64_t *offset, bool may_skip, GError **err);

/* Deletes all of a sandbox's. */
bool ledger_forget(const char *sandbox, GError **err);

/* Where the last lines of what is kept begin. */
bool ledger_find_tail(const char *id, uint32_t lines, uint64_t *offset, GError **err);

/* Deletes those that ended before this time, since 1970. */
bool ledger_expire(int64_t seconds, GError **err);

/* Deletes a tenant's from the sandboxes made before this time, and leaves no trace in the files. */
bool ledger_purge(const char *tenant, int64_t created_us, GError **err);
