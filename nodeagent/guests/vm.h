/* One running guest: its QEMU, uid, cgroup, tap and channel. Its disk is its owner's. */
#pragma once

#include "common/channel/channel.h"
#include "nodeagent/guests/domain_xml.h"
#include "nodeagent/storage/disk.h"

typedef struct vm vm;

/*
 * Returns once QEMU runs; the guest answers its first call when it is up. image is a folder, and
 * NULL for VM_BOOTED. A source's console goes to the file "console" there.
 */
vm *vm_start(const struct vm_shape *shape, enum vm_origin origin, const char *image,
             const disk *writable, GError **err);

/* The same for a clone, in two steps: between them, its memory can be written. */
vm *vm_start_waiting(const struct vm_shape *shape, const char *image, const disk *writable,
                     bool torn, GError **err);
bool vm_load_devices(vm *self, const char *image, GError **err);

/* It never runs again, and its channel is lost. Does not wait. */
void vm_kill(vm *self);

/* Kills it, waits until nothing is left of it, and frees it. Accepts NULL. */
void vm_stop(vm *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(vm, vm_stop)

channel *vm_channel(const vm *self);
int vm_slot(const vm *self);

/* Stops a source for good and writes its devices' state to a file. */
bool vm_save_devices(vm *self, const char *path, GError **err);

/* One that drives.h has made since the guest started. The guest sees it a moment later. */
bool vm_attach_drive(vm *self, const disk *owner, unsigned number, GError **err);

bool vm_grow_disk(vm *self, uint32_t size_mib, GError **err);

/* Whether it is paused, with writes in hand, because the host's disk is full. */
bool vm_waits_for_room(vm *self);

/*
 * Finds the guests that an earlier process left running: a table from disk id to vm. Everything
 * else that it left, half-started guests included, is removed.
 */
GHashTable *vms_recover(GError **err);
