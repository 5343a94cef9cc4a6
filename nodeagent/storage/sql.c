#include "nodeagent/storage/sql.h"

struct sql {
    sqlite3 *db;
    GHashTable *prepared; /* by the address of their text */
};

static bool fail_db(const sql *self, GError **err)
{
    return fail(err,
                sqlite3_errcode(self->db) == SQLITE_FULL ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL,
                "the node's database: %s", sqlite3_errmsg(self->db));
}

static bool run_script(sql *self, const char *script, GError **err)
{
    return sqlite3_exec(self->db, script, NULL, NULL, NULL) == SQLITE_OK || fail_db(self, err);
}

static bool read_version(sql *self, int *version, GError **err)
{
    g_auto(sql_rows) rows = sql_query(self, "PRAGMA user_version", NULL);

    *version = sql_next(&rows) ? (int)sql_number(&rows, 0) : 0;
    return sql_check(&rows, err);
}

static void finalize(void *statement)
{
    sqlite3_finalize(statement);
}

sql *sql_open(const char *path, const char *settings, const char *schema, int version, GError **err)
{
    g_autoptr(sql) self = g_new0(sql, 1);
    g_autofree char *creation =
        g_strdup_printf("BEGIN; %s; PRAGMA user_version = %d; COMMIT", schema, version);
    int found;

    self->prepared = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    if ((sqlite3_open(path, &self->db) != SQLITE_OK && !fail_db(self, err)) ||
        !run_script(self, settings, err) || !read_version(self, &found, err) ||
        (found == 0 && !run_script(self, creation, err)))
        return NULL;
    if (found == 0 || found == version)
        return g_steal_pointer(&self);
    fail(err, CODE_FAILED_PRECONDITION, "%s has format %d, from a newer Paddock; upgrade this node",
         path, found);
    return NULL;
}

void sql_close(sql *self)
{
    if (!self)
        return;
    g_hash_table_unref(self->prepared);
    sqlite3_close(self->db);
    g_free(self);
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, index, value->number);
    if (value->type == SQLITE_TEXT)
        return sqlite3_bind_text(statement, index, value->data, -1, SQLITE_STATIC);
    return sqlite3_bind_blob64(statement, index, value->data, value->number, SQLITE_STATIC);
}

sql_rows sql_query(sql *self, const char *statement, const struct sql_value *values)
{
    sql_rows rows = { self, g_hash_table_lookup(self->prepared, statement), SQLITE_OK };

    if (!rows.statement) {
        rows.status = sqlite3_prepare_v2(self->db, statement, -1, &rows.statement, NULL);
        g_hash_table_insert(self->prepared, (char *)statement, rows.statement);
    }
    for (int i = 0; rows.status == SQLITE_OK && values && values[i].type; i++)
        rows.status = bind_value(rows.statement, i + 1, &values[i]);
    return rows;
}

bool sql_next(sql_rows *rows)
{
    if (rows->status == SQLITE_OK || rows->status == SQLITE_ROW)
        rows->status = sqlite3_step(rows->statement);
    return rows->status == SQLITE_ROW;
}

bool sql_check(const sql_rows *rows, GError **err)
{
    return rows->status == SQLITE_OK || rows->status == SQLITE_ROW || rows->status == SQLITE_DONE ||
           fail_db(rows->from, err);
}

bool sql_do(sql *self, const char *statement, const struct sql_value *values, GError **err)
{
    g_auto(sql_rows) rows = sql_query(self, statement, values);

    while (sql_next(&rows))
        continue;
    return sql_check(&rows, err);
}

bool sql_changed(const sql *self)
{
    return sqlite3_changes(self->db) > 0;
}

uint64_t sql_number(const sql_rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

ProtobufCBinaryData sql_blob(const sql_rows *rows, int column)
{
    const void *data = sqlite3_column_blob(rows->statement, column);

    return (ProtobufCBinaryData){ sqlite3_column_bytes(rows->statement, column), (uint8_t *)data };
}

void *sql_message(const sql_rows *rows, int column, const ProtobufCMessageDescriptor *type,
                  GError **err)
{
    ProtobufCBinaryData blob = sql_blob(rows, column);
    g_autoptr(GBytes) packed = g_bytes_new_static(blob.data, blob.len);

    return pb_unpack(type, packed, err);
}

void sql_rows_clear(sql_rows *rows)
{
    sqlite3_reset(rows->statement);
}
