#include "nodeagent/storage/records.h"

#include <sqlite3.h>

#define FORMAT_VERSION 1

static const char schema[] =
    "BEGIN;"
    "CREATE TABLE node (store_id TEXT NOT NULL, cluster_id TEXT, term INTEGER NOT NULL);"
    "INSERT INTO node VALUES (lower(hex(randomblob(8))), NULL, 0);"
    "CREATE TABLE disks (id TEXT PRIMARY KEY, record BLOB NOT NULL);"
    "PRAGMA user_version = " G_STRINGIFY(FORMAT_VERSION) ";"
                                                         "COMMIT";

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

static sqlite3 *db;
static GMutex lock;
static char *store_id;

static bool fail_db(GError **err)
{
    return fail(err, sqlite3_errcode(db) == SQLITE_FULL ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL,
                "the node's database: %s", sqlite3_errmsg(db));
}

/* NULL on failure, which the calls that take a statement pass on as their own. */
static sqlite3_stmt *prepare(const char *sql)
{
    sqlite3_stmt *statement = NULL;

    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    return statement;
}

static bool step(sqlite3_stmt *statement, int expected, GError **err)
{
    return sqlite3_step(statement) == expected || fail_db(err);
}

static bool execute(const char *sql, GError **err)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || fail_db(err);
}

static char *select_text(const char *sql, GError **err)
{
    g_autoptr(sqlite3_stmt) query = prepare(sql);

    return step(query, SQLITE_ROW, err) ? g_strdup((const char *)sqlite3_column_text(query, 0))
                                        : NULL;
}

bool records_open(const char *path, GError **err)
{
    if (sqlite3_open(path, &db) != SQLITE_OK)
        return fail_db(err);
    g_autofree char *version = select_text("PRAGMA user_version", err);
    if (!version || !execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", err))
        return false;
    if (g_str_equal(version, "0")) {
        if (!execute(schema, err))
            return false;
    } else if (!g_str_equal(version, G_STRINGIFY(FORMAT_VERSION))) {
        return fail(err, CODE_FAILED_PRECONDITION,
                    "%s has format %s, from a newer Paddock; upgrade this node", path, version);
    }
    store_id = select_text("SELECT store_id FROM node", err);
    return store_id != NULL;
}

const char *records_store_id(void)
{
    return store_id;
}

bool records_follow(const char *cluster_id, uint64_t term, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    g_autoptr(sqlite3_stmt) update = prepare("UPDATE node SET cluster_id = ?1, term = ?2 "
                                             "WHERE coalesce(cluster_id, ?1) = ?1 AND term <= ?2");

    sqlite3_bind_text(update, 1, cluster_id, -1, SQLITE_STATIC);
    sqlite3_bind_int64(update, 2, (int64_t)term);
    if (!step(update, SQLITE_DONE, err))
        return false;
    return sqlite3_changes(db) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "the scheduler is of another cluster, or older than one that this node has "
                "followed; restore etcd's data, or give the node an empty state folder");
}

bool records_put_disk(const PbDiskRecord *record, GError **err)
{
    g_autoptr(GBytes) packed = pb_pack(record);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    g_autoptr(sqlite3_stmt) insert = prepare("REPLACE INTO disks VALUES (?, ?)");

    sqlite3_bind_text(insert, 1, record->id, -1, SQLITE_STATIC);
    sqlite3_bind_blob64(insert, 2, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed),
                        SQLITE_STATIC);
    return step(insert, SQLITE_DONE, err);
}

bool records_delete_disk(const char *id, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    g_autoptr(sqlite3_stmt) delete = prepare("DELETE FROM disks WHERE id = ?");

    sqlite3_bind_text(delete, 1, id, -1, SQLITE_STATIC);
    return step(delete, SQLITE_DONE, err);
}

GPtrArray *records_list_disks(GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    g_autoptr(sqlite3_stmt) query = prepare("SELECT record FROM disks");
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(pb_free);
    int status;

    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        const void *data = sqlite3_column_blob(query, 0);
        g_autoptr(GBytes) packed = g_bytes_new_static(data, sqlite3_column_bytes(query, 0));
        PbDiskRecord *record = pb_unpack(PB_TYPE(DiskRecord), packed, err);

        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return status == SQLITE_DONE || fail_db(err) ? g_steal_pointer(&records) : NULL;
}
