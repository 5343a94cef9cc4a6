/* What every sandbox has, though its image may not. */
#pragma once

#include "common/base/error.h"

/* On a new disk, in the new root: the system's folders, /tmp and /etc/hosts. */
bool furnish_root(GError **err);

/* Names the node's resolver, unless the disk is used and its tenant has named another. */
void furnish_resolver(bool used);

/* Mounts an empty /run, and gives it the folders that the image has there. */
bool furnish_run(GError **err);

/* On a new disk: /workspace and the outputs folder, for the template's user. */
bool furnish_for_user(const char *user, GError **err);
