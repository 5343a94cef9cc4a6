/* A saved drive's layers. Each call runs qemu-img as `uid`, to whom the disk must be given. */
#pragma once

#include "nodeagent/storage/drives.h"

#define CHAIN_MAX 8

/* Takes a qcow2 file that the uid wrote as the top layer, and merges layers past CHAIN_MAX. */
bool chain_extend(const disk *owner, uid_t uid, PbSavedDrive *drive, const char *path,
                  GError **err);

/* The same with the file of a drive that no guest has. */
bool chain_extend_stopped(const disk *owner, uid_t uid, PbSavedDrive *drive, GError **err);
