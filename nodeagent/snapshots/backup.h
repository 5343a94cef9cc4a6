/*
 * Copying a running guest's drives as they were at one instant. QEMU keeps a dirty bitmap from each
 * capture on, and a job copies what that marks to a new layer while the guest runs again. The files
 * that the guest writes never change places, so no crash can leave it on the wrong one.
 */
#pragma once

#include "nodeagent/guests/guest.h"

typedef struct backup backup;

/* Borrows the drives, as drives_list gave them. */
backup *backup_prepare(guest source, PbSavedDrive **drives, size_t count, GError **err);

/* The instant. Blocks. */
bool backup_start(void *self, GError **err);

/* Waits for the copies, gives each drive the layers that it now has, and changes the vm's note. */
bool backup_finish(backup *self, GError **err);

/* Waits. Accepts NULL. */
void backup_free(backup *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(backup, backup_free)
