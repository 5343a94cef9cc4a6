#include "nodeagent/storage/records.h"

#include "nodeagent/storage/sql.h"

#define FORMAT_VERSION 1

static const char schema[] =
    "CREATE TABLE node (store_id TEXT NOT NULL, cluster_id TEXT, term INTEGER NOT NULL);"
    "INSERT INTO node VALUES (lower(hex(randomblob(8))), NULL, 0);"
    "CREATE TABLE disks (id TEXT PRIMARY KEY, record BLOB NOT NULL)";

static sql *db;
static GMutex lock;
static char *store_id;

bool records_open(const char *path, GError **err)
{
    db = sql_open(path, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL", schema,
                  FORMAT_VERSION, err);
    if (!db)
        return false;
    g_auto(sql_rows) rows = sql_query(db, "SELECT store_id FROM node", NULL);
    if (!sql_next(&rows))
        return sql_check(&rows, err) && fail(err, CODE_DATA_LOSS, "%s has lost its id", path);
    ProtobufCBinaryData id = sql_blob(&rows, 0);
    store_id = g_strndup((const char *)id.data, id.len);
    return true;
}

const char *records_store_id(void)
{
    return store_id;
}

bool records_follow(const char *cluster_id, uint64_t term, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);

    if (!sql_do(db,
                "UPDATE node SET cluster_id = ?1, term = ?2 "
                "WHERE coalesce(cluster_id, ?1) = ?1 AND term <= ?2",
                SQL_VALUES(SQL_TEXT(cluster_id), SQL_NUMBER(term)), err))
        return false;
    return sql_changed(db) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "the scheduler is of another cluster, or older than one that this node has "
                "followed; restore etcd's data, or give the node an empty state folder");
}

bool records_put_disk(const PbDiskRecord *record, GError **err)
{
    g_autoptr(GBytes) packed = pb_pack(record);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);

    return sql_do(db, "REPLACE INTO disks VALUES (?, ?)",
                  SQL_VALUES(SQL_TEXT(record->id),
                             SQL_BLOB(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed))),
                  err);
}

bool records_delete_disk(const char *id, GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);

    return sql_do(db, "DELETE FROM disks WHERE id = ?", SQL_VALUES(SQL_TEXT(id)), err);
}

GPtrArray *records_list_disks(GError **err)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&lock);
    g_auto(sql_rows) rows = sql_query(db, "SELECT record FROM disks", NULL);
    g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func(pb_free);

    while (sql_next(&rows)) {
        PbDiskRecord *record = sql_message(&rows, 0, PB_TYPE(DiskRecord), err);

        if (!record)
            return NULL;
        g_ptr_array_add(records, record);
    }
    return sql_check(&rows, err) ? g_steal_pointer(&records) : NULL;
}
