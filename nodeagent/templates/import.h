/* Templates from OCI images. The node only directs this: paddock-import reads the image. */
#pragma once

#include "nodeagent/templates/make.h"

/* An image's layers may hold this much in all. */
bool imports_open(uint64_t image_max_mib, GError **err);

/* Puts its layers in the store. */
PbTemplateManifest *import_image(const struct template_source *source,
                                 template_progress_fn progress, void *arg, GArray *notes,
                                 GError **err);
