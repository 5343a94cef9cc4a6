/* --volume NAME:PATH[:private]. */
#pragma once

#include "common/base/method.h"

/* For pb_free. `option` starts an error. */
PbVolumeMount *mount_parse(const char *option, const char *text, GError **err);

/* Lends them to the settings. The words may be NULL. */
GPtrArray *mounts_parse(const char *option, char **words, PbSettings *into, GError **err);

/* As it is typed. */
const char *mount_describe(const PbVolumeMount *mount);
