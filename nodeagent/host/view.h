/*
 * The node's own view of the file system. Its state and the image folder appear at fixed paths in a
 * private mount namespace, so guests' uids can reach their files wherever those really are, socket
 * paths stay short, and no operator's path goes into domain XML.
 */
#pragma once

#include "common/base/error.h"

/* Shared by every node on the host. */
#define RUN_DIR "/run/paddock"

#define VIEW_DIR RUN_DIR "/view"
#define STATE_DIR VIEW_DIR "/state"
#define IMAGES_DIR VIEW_DIR "/images"

/* For root alone. */
#define PRIVATE_DIR STATE_DIR "/private"

/* Before any thread starts. */
bool view_enter(const char *state, const char *images, GError **err);
