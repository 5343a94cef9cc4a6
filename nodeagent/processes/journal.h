/*
 * Writes processes' changes to the ledger behind their backs, many in one transaction. An attached
 * command's output may be dropped unsaved; a detached one's never is. A failed write is tried
 * again.
 */
#pragma once

#include "nodeagent/processes/process.h"

/* Opens the ledger, and keeps it free of records that ended more than that long ago. */
bool journal_start(uint64_t keep_hours, GError **err);

int64_t journal_keep_seconds(void);

/* Its record has changed. Does not wait. */
void journal_note(process *changed);

/* Adds output to its log, and may take the bytes. Waits only while the ledger is far behind. */
bool journal_append(process *to, uint32_t fd, ProtobufCBinaryData *data, GError **err);

/* Waits until every change so far has been written, or could not be. */
bool journal_sync(GError **err);

/* Fails if the last write did. */
bool journal_check(GError **err);
