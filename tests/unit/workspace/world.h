/* A local folder, and a sandbox that is another folder served by the guest's own file calls. */
#pragma once

#include "tests/unit/support.h"

#include "api/workspace/workspace.h"
#include "common/channel/channel.h"

extern struct world {
    char *scratch; /* holds `here`, `there` and `outside` */
    char *here;
    PbSandbox sandbox;
    struct peer peer;
    sync_report *report;   /* of the last sync */
    channel_serve_fn liar; /* if set, it serves the calls */
    unsigned calls;        /* in the last sync */
} world;

int world_begin(void **state);
int world_end(void **state);
#define world_test(fn) cmocka_unit_test_setup_teardown(fn, world_begin, world_end)

bool serve_honestly(const struct method *method, stream *call, GError **err);

/* Runs a bash script in the scratch folder. It must succeed. Its output lasts until the next. */
const char *sh(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* As a new process would, which has only what the last one stored. */
bool try_sync(enum sync_flags flags, GError **err);
void sync_both_ways(void);

/* Each of the report's notes, or each path that it left, on a line. */
const char *notes(void);
const char *left(void);
