/* Holding a guest still, and reaching into its QEMU. */
#pragma once

#include <jansson.h>

#include "nodeagent/guests/vm.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Keeps its commands' processes from running, until vm_go_on. Call that even if this fails. */
bool vm_hold_processes(vm *self, GError **err);

/*
 * Stops its CPUs, and runs `work` on a thread while nothing changes its memory or its devices.
 * Unless it is to `stay`, it runs again as soon as that ends, and it always does after a failure.
 * *torn says whether the guest may have read half a frame.
 */
bool vm_suspend(vm *self, bool (*work)(void *arg, GError **err), void *arg, bool stay, bool *torn,
                GError **err);

/* Undoes both, whichever process did them. It waits only to set a clock that has fallen behind. */
bool vm_go_on(vm *self, GError **err);

pid_t vm_pid(const vm *self);

/* What the answer to query-block says of a drive's medium, or NULL. */
const json_t *vm_find_drive(const json_t *devices, unsigned number);

/* The rest block. QEMU's answers are as hostile as the guest's. */

/* Takes the arguments, which may be NULL, and gives what the command returned. */
json_t *vm_ask(vm *self, const char *command, json_t *arguments, GError **err);
bool vm_tell(vm *self, const char *command, json_t *arguments, GError **err);

/* Of a suspended guest, to a file that its uid can write. */
bool vm_write_devices(vm *self, const char *path, GError **err);

/* Where the guest's RAM starts, in QEMU's address space. */
bool vm_find_ram(vm *self, uint64_t *address, GError **err);
