/* Waiting for a template to be built or imported, with its progress on stderr. */
#pragma once

#include "api/cli/client/client.h"

/* BuildTemplate or ImportTemplate. `label` is what the progress calls it. */
PbTemplate *making_call(client *api, enum method_id method, const void *request, const char *label,
                        GError **err);

/* UploadTemplate, of all that the descriptor holds. */
PbTemplate *making_upload(client *api, PbImportTemplateRequest *start, int fd, GError **err);

/* CreateSandbox. A template that is unbuilt is built first. */
PbSandbox *making_create(client *api, const PbCreateSandboxRequest *request, GError **err);

/* For a line of progress that many calls at once may be sent. */
void making_say_once(const char *progress);

/* Adds to what a node said which template a new sandbox has, and why. */
void making_explain(const PbCreateSandboxRequest *request, const PbSandbox *sandbox,
                    PbIsolation *isolation);
