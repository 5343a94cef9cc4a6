/*
 * Entries on this machine's disk, until they are shipped. Each file is of one hour, and becomes one
 * batch. What is added is written before the loop next sleeps.
 */
#pragma once

#include "common/base/method.h"

/* Takes the first folder called NAME.N that no running program has. `added` must not wait. */
bool spool_open(const char *parent, const char *name, const char *user, void (*added)(void),
                GError **err);
void spool_close(void);

/* Gives the record its time. */
void spool_add(PbAuditRecord *record);

/* In bytes. */
uint64_t spool_size(void);

/* Whether a file is waiting that gets no more entries. */
bool spool_has_closed(void);

/* The newest file's number, or 0 if there is none. Numbers grow. */
uint64_t spool_newest(void);

/* The oldest file's likewise. It gets no more entries from now on. */
uint64_t spool_oldest(void);

/* Once spool_delete has removed that file. */
void spool_forget_oldest(void);

/* The rest block, and any thread may call them. */

/* The file's packed records, as GBytes, up to where a crash tore it. */
GPtrArray *spool_read(uint64_t number, GError **err);
bool spool_delete(uint64_t number, GError **err);

/* Makes the folder durable, and the files from that number on. */
void spool_sync(uint64_t from);

/* What follows the writer's name in its chain's. It is made if there is none, or if `afresh`. */
char *spool_chain_id(bool afresh, GError **err);
