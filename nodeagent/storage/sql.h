/* An SQLite database, for one thread at a time. A statement is a literal, and is prepared once. */
#pragma once

#include <sqlite3.h>

#include "common/base/message.h"

typedef struct sql sql;

/* Applies the settings, and to a new file the schema. Refuses a file of another version. */
sql *sql_open(const char *path, const char *settings, const char *schema, int version,
              GError **err);

/* Accepts NULL. */
void sql_close(sql *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sql, sql_close)

struct sql_value {
    int type;
    int64_t number; /* or a blob's size */
    const void *data;
};

/* clang-format off */
#define SQL_NUMBER(value) { SQLITE_INTEGER, (int64_t)(value) }
#define SQL_TEXT(text) { SQLITE_TEXT, 0, text }
#define SQL_BLOB(data, size) { SQLITE_BLOB, (int64_t)(size), data }
#define SQL_VALUES(...) ((const struct sql_value[]){ __VA_ARGS__, { 0 } })
/* clang-format on */

/* values may be NULL. */
bool sql_do(sql *self, const char *statement, const struct sql_value *values, GError **err);

/* Whether the last statement changed a row. */
bool sql_changed(const sql *self);

typedef struct {
    sql *from;
    sqlite3_stmt *statement;
    int status;
} sql_rows;

/* What the values point to must outlast the rows. */
sql_rows sql_query(sql *self, const char *statement, const struct sql_value *values);

/* False at the end, and on a failure, which sql_check then gives. */
bool sql_next(sql_rows *rows);
bool sql_check(const sql_rows *rows, GError **err);

uint64_t sql_number(const sql_rows *rows, int column);

/* Borrowed until the next row. */
ProtobufCBinaryData sql_blob(const sql_rows *rows, int column);

/* Free it with pb_free. */
void *sql_message(const sql_rows *rows, int column, const ProtobufCMessageDescriptor *type,
                  GError **err);

void sql_rows_clear(sql_rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sql_rows, sql_rows_clear)
