/* The steps of proto/paddock/importer/v1/importer.proto. Each works in the current folder. */
#pragma once

#include "common/base/method.h"

/* `archive` is read if the job has no reference. What goes in `result` is for pb_free. */
bool step_describe(const PbImportJob *job, int archive, PbImportResult *result, GError **err);

bool step_download(const PbImportJob *job, GError **err);

bool step_convert(const PbImportJob *job, PbImportResult *result, GError **err);
