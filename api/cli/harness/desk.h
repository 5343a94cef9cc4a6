/* What `mcp` and `proxy` share: the sandbox that the options describe, and JSON lines on stdio. */
#pragma once

#include "api/cli/options/command.h"
#include "api/harness/stall.h"
#include "common/json/json.h"

/* Gets a line's JSON, or else why it has none. Sets *last to read no further. */
typedef bool (*desk_line_fn)(stall *where, json_t *request, const GError *problem, bool *last,
                             GError **err);

struct desk {
    const char *prefix;                        /* of the sandbox's name, if the user gives none */
    bool (*begin)(stall *where, GError **err); /* optional */
    desk_line_fn serve;
    /* Optional. Waits for what is still being served; if the fiber is cancelled, stops it. */
    void (*drain)(void);
    /* Optional. Hears how leaving the sandbox went. */
    bool (*left)(const GError *failure, GError **err);
};

/* Serves until the input ends or a signal comes, and then leaves the sandbox. */
bool desk_run(const struct desk *desk, struct invocation *call, GError **err);

/* One line on stdout, whole, however many fibers write. */
bool desk_write(const json_t *reply, GError **err);

/* Each line on stderr. */
void desk_say(const GString *notes);
