/* From the initramfs to a root that commands can run in. */
#pragma once

#include "common/base/error.h"

#define CHANNEL_DEVICE "/dev/vport*"

/* /etc links to these. They are in memory so that a claim writes nothing to the disk. */
#define HOSTNAME_FILE "/run/hostname"
#define MACHINE_ID_FILE "/run/machine-id"

/* Loads the drivers, lays the writable disk over the template, and makes that the root. */
bool boot_mount_root(GError **err);

/* Opens the one device that matches the pattern, waiting for its driver. -1 on failure. */
int boot_open_device(const char *pattern, GError **err);

/* Grows the writable file system to this size, once the node has grown the disk. */
bool boot_grow_disk(uint32_t size_mib, GError **err);
