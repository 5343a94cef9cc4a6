/* --workspace, for the commands that take it. */
#pragma once

#include "api/cli/files/remote.h"
#include "api/workspace/workspace.h"

extern const GOptionEntry workspace_options[];

/* Checks the option. The names that are lent to a request's `manifests` last as long as the
 * process.
 */
bool workspace_read_option(char ***manifests, size_t *count, GError **err);

/* The folder that it named, or NULL. */
const char *workspace_given(void);

/* Syncs, and says on stderr what the user must know. The report adds up over calls. */
bool sync_and_say(client *api, workspace *space, char *sandbox_id, enum sync_flags flags,
                  sync_report *report, GError **err);

json_t *sync_report_json(const sync_report *report);

/* For `create`: fills the new sandbox, if there is a workspace. */
bool workspace_fill(client *api, const PbSandbox *sandbox, bool created, GError **err);

/* Fetches the sandbox's changes, if it has a workspace. */
bool workspace_fetch(client *api, char *sandbox_id, GError **err);
