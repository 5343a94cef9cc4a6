/* What `run` does with files: --write, --read and the workspace. */
#pragma once

#include "api/cli/files/sync.h"

/* --write and --read. */
extern const GOptionEntry run_file_options[];

/* Call once the request has its sandbox. What it is lent lasts as long as the process. */
bool run_files_prepare(PbRunRequest *request, bool ephemeral, GError **err);

/* An attach_hold_fn: it syncs before the command, and fetches after it. */
bool run_files_hold(client *api, const PbRunEvent *event, GError **err);

/* A `file` event. With --json it is only noted. */
bool run_files_show(const PbFileContent *file, bool json, GError **err);

/*
 * Says what did not come back, and makes a status of 0 a failure if so. `result` is the JSON to add
 * to, or NULL.
 */
void run_files_finish(struct invocation *call, json_t *result);
