/* A store and a spool in a scratch folder, and a real core that holds the anchors. */
#pragma once

#include "common/audit/archive.h"
#include "common/audit/audit.h"
#include "common/audit/batch.h"
#include "scheduler/auditor/auditor.h"
#include "scheduler/core/audit/anchors.h"
#include "tests/unit/support.h"

extern struct world {
    char *folder;
    core *core;
    struct auditor auditor;
    bool leaderless;
    unsigned anchorings;
    int64_t hour; /* the present one */
} world;

int world_begin(void **state);
int world_end(void **state);
#define story(test) cmocka_unit_test_setup_teardown(test, world_begin, world_end)

/* The same cluster, in a folder that is there already. It has no anchors. */
void world_enter(const char *folder);

/* The path lasts as long as the process. */
const char *in_store(const char *key);

/* Starts this process's own writer, the node n1. */
void writer_begin(uint64_t spool_max);

/* A writer whose clock the test sets. */
struct scribe {
    struct chain chain;
    struct head head;
};

struct scribe scribe_new(const char *name);

/* Ships one batch of records and anchors it, unless the anchor is refused. Gives its key. */
const char *scribe_ship(struct scribe *self, PbAuditRecord *records, size_t count);

/* The same for `count` commands of the tenant acme, from that time on. */
const char *scribe_write(struct scribe *self, int64_t time_us, size_t count);

#define RECORD(...) ((PbAuditRecord){ PROTOBUF_C_MESSAGE_INIT(PB_TYPE(AuditRecord)), __VA_ARGS__ })

/* Every page, newest first. Sets *damaged unless it is NULL, when there must be no damage. */
GPtrArray *search_all(struct reader reader, PbListAuditRequest request, bool *damaged);
GPtrArray *everything(void);

/* Every page, summed. The faults are parted by "; ", and last as long as the process. */
struct verdict {
    uint64_t entries, unanchored, expired;
    unsigned chains;
    const char *faults;
};

struct verdict verify_all(void);
