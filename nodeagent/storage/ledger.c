#include "nodeagent/storage/ledger.h"

#include <inttypes.h>

#include "common/loop/fiber.h"
#include "nodeagent/storage/sql.h"

#define FORMAT_VERSION 1
#define READ_MAX ((size_t)512 << 10)
#define DELETED_AT_ONCE 100

/*
 * A pool is what one limit applies to: a sandbox's or a tenant's commands of one kind. A chunk
 * costs a little more than its data, or a trickle of single bytes would outgrow the limit.
 */
static const char schema[] =
    "CREATE TABLE processes (id TEXT NOT NULL UNIQUE, ended INTEGER,"
    "  sandbox_pool TEXT NOT NULL, tenant_pool TEXT NOT NULL,"
    "  log_floor INTEGER NOT NULL, log_end INTEGER NOT NULL, record BLOB NOT NULL);"
    "CREATE INDEX processes_by_end ON processes (ended);"
    "CREATE INDEX processes_by_sandbox ON processes (sandbox_pool);"
    "CREATE INDEX processes_by_tenant ON processes (tenant_pool);"
    "CREATE TABLE chunks (process TEXT NOT NULL, until INTEGER NOT NULL, fd INTEGER NOT NULL,"
    "  sandbox_pool TEXT NOT NULL, tenant_pool TEXT NOT NULL, data BLOB NOT NULL);"
    "CREATE INDEX chunks_by_process ON chunks (process, until);"
    "CREATE INDEX chunks_by_sandbox ON chunks (sandbox_pool);"
    "CREATE INDEX chunks_by_tenant ON chunks (tenant_pool);"
    "CREATE TABLE pools (name TEXT PRIMARY KEY, records INTEGER, bytes INTEGER) WITHOUT ROWID;"
    "CREATE TRIGGER process_added AFTER INSERT ON processes BEGIN"
    "  INSERT INTO pools VALUES (new.sandbox_pool, 1, 0), (new.tenant_pool, 1, 0)"
    "    ON CONFLICT DO UPDATE SET records = records + 1; END;"
    "CREATE TRIGGER process_deleted AFTER DELETE ON processes BEGIN"
    "  DELETE FROM chunks WHERE process = old.id;"
    "  UPDATE pools SET records = records - 1 WHERE name IN (old.sandbox_pool, old.tenant_pool);"
    "  DELETE FROM pools WHERE name IN (old.sandbox_pool, old.tenant_pool) AND records = 0; END;"
    "CREATE TRIGGER chunk_added AFTER INSERT ON chunks BEGIN"
    "  UPDATE pools SET bytes = bytes + length(new.data) + 256"
    "    WHERE name IN (new.sandbox_pool, new.tenant_pool); END;"
    "CREATE TRIGGER chunk_deleted AFTER DELETE ON chunks BEGIN"
    "  UPDATE pools SET bytes = bytes - length(old.data) - 256"
    "    WHERE name IN (old.sandbox_pool, old.tenant_pool); END;";

#define FIRST_OFFSET                                                                               \
    "max(log_floor, coalesce((SELECT until - length(data) FROM chunks WHERE process = id"          \
    "  ORDER BY until LIMIT 1), log_end))"
#define SELECT_RECORDS(condition)                                                                  \
    "SELECT record, " FIRST_OFFSET " FROM processes WHERE " condition " ORDER BY rowid"
#define FIRST_OF(kind)                                                                             \
    "rowid IN (SELECT rowid FROM processes WHERE tenant_pool = '" kind "' || ?1"                   \
    "  ORDER BY rowid LIMIT " G_STRINGIFY(DELETED_AT_ONCE) ")"
#define VACUUM_SOME "PRAGMA incremental_vacuum(4096)"
#define EVICT(table, pool, condition, measure)                                                     \
    "DELETE FROM " table " WHERE rowid = (SELECT rowid FROM " table " WHERE " pool                 \
    " = ?1 AND " condition " ORDER BY rowid LIMIT 1)"                                              \
    "  AND (SELECT " measure " FROM pools WHERE name = ?1) > ?2"

static sql *db;
static struct ledger_limits limits;
/* Taken on the loop, so that those who wait hold no thread. */
static struct fiber_lock turn;

bool ledger_open(const char *path, const struct ledger_limits *wanted, GError **err)
{
    static const char settings[] = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;"
                                   "PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST;"
                                   "PRAGMA journal_size_limit = 8388608";

    limits = *wanted;
    sql_close(db);
    db = sql_open(path, settings, schema, FORMAT_VERSION, err);
    return db != NULL;
}

uint64_t ledger_log_limit(const PbProcess *process)
{
    return process->detached ? limits.detached_log_bytes : limits.attached_log_bytes;
}

struct job {
    const char *statement;
    const char *key;
    uint64_t number;
    bool may_skip;
    const struct ledger_entry *entries;
    GPtrArray *found;
};

static bool take_turn(bool (*work)(void *job, GError **err), struct job *job, GError **err)
{
    if (!fiber_lock(&turn, err))
        return false;
    bool ok = fiber_offload(work, job, err);
    fiber_unlock(&turn);
    return ok;
}

static GPtrArray *gather(bool (*work)(void *job, GError **err), struct job *job, GError **err)
{
    g_autoptr(GPtrArray) found = job->found = g_ptr_array_new_with_free_func(pb_free);

    return take_turn(work, job, err) ? g_steal_pointer(&found) : NULL;
}

static bool evict(const char *statement, const char *pool, uint64_t most, GError **err)
{
    do
        if (!sql_do(db, statement, SQL_VALUES(SQL_TEXT(pool), SQL_NUMBER(most)), err))
            return false;
    while (sql_changed(db));
    return true;
}

static bool put_record(const struct ledger_entry *entry, const char *sandbox_pool,
                       const char *tenant_pool, GError **err)
{
    const PbProcess *process = entry->record->process;
    const PbLogChunk *first = entry->chunks.head ? entry->chunks.head->data : NULL;
    uint64_t end = process->output_bytes;
    g_autoptr(GBytes) packed = pb_pack(entry->record);

    return sql_do(
        db,
        "INSERT INTO processes VALUES (?1, nullif(?2, 0), ?3, ?4, ?5, ?6, ?7)"
        "  ON CONFLICT (id) DO UPDATE SET ended = nullif(?2, 0), log_end = ?6, record = ?7,"
        "  log_floor = max(?5, iif(?8 = log_end, log_floor, ?8))",
        SQL_VALUES(SQL_TEXT(process->id),
                   SQL_NUMBER(process->ended_at ? process->ended_at->seconds : 0),
                   SQL_TEXT(sandbox_pool), SQL_TEXT(tenant_pool),
                   SQL_NUMBER(end - MIN(end, ledger_log_limit(process))), SQL_NUMBER(end),
                   SQL_BLOB(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed)),
                   SQL_NUMBER(first ? first->offset : end)),
        err);
}

static bool put_entry(const struct ledger_entry *entry, GError **err)
{
    const PbProcess *process = entry->record->process;
    g_autofree char *sandbox = g_strdup_printf("%d%s", process->detached, process->sandbox_id);
    g_autofree char *tenant = g_strdup_printf("%d:%s", process->detached, entry->record->tenant);

    if (!put_record(entry, sandbox, tenant, err) ||
        !sql_do(db,
                "DELETE FROM chunks WHERE process = ?1"
                "  AND until <= (SELECT log_floor FROM processes WHERE id = ?1)",
                SQL_VALUES(SQL_TEXT(process->id)), err))
        return false;
    for (const GList *link = entry->chunks.head; link; link = link->next) {
        const PbLogChunk *chunk = link->data;

        if (!sql_do(db, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?)",
                    SQL_VALUES(SQL_TEXT(process->id), SQL_NUMBER(chunk->offset + chunk->data.len),
                               SQL_NUMBER(chunk->fd), SQL_TEXT(sandbox), SQL_TEXT(tenant),
                               SQL_BLOB(chunk->data.data, chunk->data.len)),
                    err))
            return false;
    }
    return evict(EVICT("chunks", "sandbox_pool", "1", "bytes"), sandbox, limits.sandbox_log_bytes,
                 err) &&
           evict(EVICT("chunks", "tenant_pool", "1", "bytes"), tenant, limits.tenant_log_bytes,
                 err) &&
           evict(EVICT("processes", "sandbox_pool", "ended", "records"), sandbox,
                 limits.sandbox_records, err) &&
           evict(EVICT("processes", "tenant_pool", "ended", "records"), tenant,
                 limits.tenant_records, err);
}

static bool put_entries(void *arg, GError **err)
{
    const struct job *job = arg;
    bool ok = sql_do(db, "BEGIN", NULL, err);

    for (size_t i = 0; ok && i < job->number; i++)
        ok = put_entry(&job->entries[i], err);
    if (ok && sql_do(db, "COMMIT", NULL, err))
        return true;
    sql_do(db, "ROLLBACK", NULL, NULL);
    return false;
}

bool ledger_write(const struct ledger_entry *entries, size_t count, GError **err)
{
    return take_turn(put_entries, &(struct job){ .number = count, .entries = entries }, err);
}

static bool select_records(void *arg, GError **err)
{
    struct job *job = arg;
    g_auto(sql_rows) rows =
        sql_query(db, job->statement, job->key ? SQL_VALUES(SQL_TEXT(job->key)) : NULL);

    while (sql_next(&rows)) {
        PbProcessRecord *record = sql_message(&rows, 0, PB_TYPE(ProcessRecord), err);

        if (!record)
            return false;
        record->process->first_offset = sql_number(&rows, 1);
        record->process->output_truncated = record->process->first_offset > 0;
        g_ptr_array_add(job->found, record);
    }
    return sql_check(&rows, err);
}

GPtrArray *ledger_find(const char *id, GError **err)
{
    return gather(select_records, &(struct job){ SELECT_RECORDS("id = ?"), id }, err);
}

GPtrArray *ledger_list(const char *sandbox, GError **err)
{
    return gather(select_records,
                  &(struct job){ SELECT_RECORDS("sandbox_pool IN (0 || ?1, 1 || ?1)"), sandbox },
                  err);
}

GPtrArray *ledger_list_running(GError **err)
{
    return gather(select_records, &(struct job){ SELECT_RECORDS("ended IS NULL") }, err);
}

GPtrArray *ledger_list_oldest(GError **err)
{
    static const char statement[] = SELECT_RECORDS(
        "rowid IN (SELECT (SELECT min(rowid) FROM processes WHERE tenant_pool = name) FROM pools"
        "  WHERE name BETWEEN '0:' AND '0;' OR name BETWEEN '1:' AND '1;')");

    return gather(select_records, &(struct job){ statement }, err);
}

static bool delete_sandbox(void *arg, GError **err)
{
    const struct job *job = arg;

    return sql_do(db, "DELETE FROM processes WHERE sandbox_pool IN (0 || ?1, 1 || ?1)",
                  SQL_VALUES(SQL_TEXT(job->key)), err);
}

bool ledger_forget(const char *sandbox, GError **err)
{
    return take_turn(delete_sandbox, &(struct job){ .key = sandbox }, err);
}

static bool find_bounds(const char *id, uint64_t *first, uint64_t *end, GError **err)
{
    g_auto(sql_rows) rows =
        sql_query(db, "SELECT " FIRST_OFFSET ", log_end FROM processes WHERE id = ?",
                  SQL_VALUES(SQL_TEXT(id)));

    if (!sql_next(&rows))
        return sql_check(&rows, err) && fail(err, CODE_NOT_FOUND, "the log has expired");
    *first = sql_number(&rows, 0);
    *end = sql_number(&rows, 1);
    return true;
}

static bool select_chunks(void *arg, GError **err)
{
    struct job *job = arg;
    uint64_t first;
    uint64_t end;

    if (!find_bounds(job->key, &first, &end, err))
        return false;
    if (job->may_skip)
        job->number = MAX(job->number, first);
    if (job->number < first || job->number > end)
        return fail(err, CODE_OUT_OF_RANGE,
                    "offset %" PRIu64 " %s: the log holds bytes %" PRIu64 " to %" PRIu64
                    "; read from there, or leave the offset out",
                    job->number, job->number < first ? "has expired" : "is past the end", first,
                    end);
    g_auto(sql_rows) rows = sql_query(
        db, "SELECT until, fd, data FROM chunks WHERE process = ? AND until > ? ORDER BY until",
        SQL_VALUES(SQL_TEXT(job->key), SQL_NUMBER(job->number)));
    for (size_t cost = 0; cost < READ_MAX && sql_next(&rows);) {
        PbLogChunk chunk = PB_INIT(LogChunk);
        ProtobufCBinaryData whole = sql_blob(&rows, 2);
        uint64_t until = sql_number(&rows, 0);
        size_t size = MIN(whole.len, until - job->number);

        chunk.fd = sql_number(&rows, 1);
        chunk.offset = until - size;
        chunk.data = (ProtobufCBinaryData){ size, whole.data + whole.len - size };
        g_ptr_array_add(job->found, pb_copy(&chunk));
        cost += size + sizeof chunk;
    }
    return sql_check(&rows, err);
}

GPtrArray *ledger_read(const char *id, uint64_t *offset, bool may_skip, GError **err)
{
    struct job job = { .key = id, .number = *offset, .may_skip = may_skip };
    GPtrArray *chunks = gather(select_chunks, &job, err);

    *offset = job.number;
    return chunks;
}

/* The job's number is the lines on entry, and the offset on return. */
static bool select_tail(void *arg, GError **err)
{
    struct job *job = arg;
    uint64_t lines = job->number;
    uint64_t first;
    uint64_t end;

    if (!find_bounds(job->key, &first, &end, err))
        return false;
    g_auto(sql_rows) rows =
        sql_query(db, "SELECT until, data FROM chunks WHERE process = ? ORDER BY until DESC",
                  SQL_VALUES(SQL_TEXT(job->key)));
    job->number = lines ? first : end;
    while (lines && sql_next(&rows)) {
        ProtobufCBinaryData bytes = sql_blob(&rows, 1);
        uint64_t start = sql_number(&rows, 0) - bytes.len;

        for (const uint8_t *found; lines && (found = memrchr(bytes.data, '\n', bytes.len));) {
            bytes.len = found - bytes.data;
            /* A newline at the very end starts no line. */
            if (start + bytes.len + 1 < end && --lines == 0)
                job->number = MAX(first, start + bytes.len + 1);
        }
    }
    return sql_check(&rows, err);
}

bool ledger_find_tail(const char *id, uint32_t lines, uint64_t *offset, GError **err)
{
    struct job job = { .key = id, .number = lines };

    if (!take_turn(select_tail, &job, err))
        return false;
    *offset = job.number;
    return true;
}

/* This and purge_some clear the job's number once none is left. */
static bool expire_some(void *arg, GError **err)
{
    struct job *job = arg;

    if (!sql_do(db,
                "DELETE FROM processes WHERE rowid IN"
                "  (SELECT rowid FROM processes WHERE ended < ? LIMIT ?)",
                SQL_VALUES(SQL_NUMBER(job->number), SQL_NUMBER(DELETED_AT_ONCE)), err))
        return false;
    if (!sql_changed(db))
        job->number = 0;
    return sql_do(db, VACUUM_SOME, NULL, err);
}

static bool purge_some(void *arg, GError **err)
{
    struct job *job = arg;
    g_autoptr(GPtrArray) oldest = job->found = g_ptr_array_new_with_free_func(pb_free);
    bool any = false;

    if (!select_records(job, err))
        return false;
    for (unsigned i = 0; i < oldest->len; i++) {
        const PbProcessRecord *record = oldest->pdata[i];

        if (record->sandbox_created_us >= (int64_t)job->number)
            continue;
        any = true;
        if (!sql_do(db, "DELETE FROM processes WHERE id = ?",
                    SQL_VALUES(SQL_TEXT(record->process->id)), err))
            return false;
    }
    if (any)
        return sql_do(db, VACUUM_SOME, NULL, err);
    job->number = 0;
    /* Free pages and the write-ahead log still hold what was deleted. */
    return sql_do(db, "PRAGMA incremental_vacuum", NULL, err) &&
           sql_do(db, "PRAGMA wal_checkpoint(TRUNCATE)", NULL, err);
}

static bool delete_all(bool (*some)(void *job, GError **err), struct job *job, GError **err)
{
    for (; job->number; fiber_yield())
        if (!take_turn(some, job, err))
            return false;
    return true;
}

bool ledger_expire(int64_t seconds, GError **err)
{
    return delete_all(expire_some, &(struct job){ .number = seconds }, err);
}

bool ledger_purge(const char *tenant, int64_t created_us, GError **err)
{
    static const char statement[] = SELECT_RECORDS(FIRST_OF("0:") " OR " FIRST_OF("1:"));

    return delete_all(purge_some, &(struct job){ statement, tenant, created_us }, err);
}
