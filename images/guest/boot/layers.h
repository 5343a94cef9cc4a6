/* The template's disk: one file system, or the layers of common/base/layers.h. */
#pragma once

#include "common/base/error.h"

/* Mounts each. Gives their folders as overlayfs's `lowerdir` takes them. */
char *layers_mount(const char *device, GError **err);
