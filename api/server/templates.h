/* What a Run needs of templates: `auto`, and a build at first use. */
#pragma once

#include "api/server/nodes.h"

/*
 * As node_call_open. If the command asks for progress and its template is still to be made, the
 * client, which may be NULL, is sent that first.
 */
bool templates_open_call(node_call *call, const struct node_request *request,
                         const PbRunRequest *command, stream *client, GError **err);

/* Says which template the command's sandbox has, and why. */
void templates_explain(PbIsolation *isolation, const PbRunRequest *command,
                       const PbAcquireResponse *route);
