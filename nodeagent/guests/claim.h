/* The calls that make a guest fit for use. */
#pragma once

#include "nodeagent/guests/vm.h"

/* Enough for a boot under emulation on a busy host. */
#define GUEST_PATIENCE_MS 120000

/* Sets its clock, reseeds its generator, and gives it the sandbox's identity and settings. */
bool guest_claim(vm *target, const struct template *template, const PbPlacement *placement,
                 bool used_disk, GError **err);

/* The same for one that was restored from a sandbox's memory. */
bool guest_reclaim(vm *target, const struct template *template, const PbPlacement *placement,
                   GError **err);

/*
 * Claims it for nobody and runs a command, if there is one. That proves that it works, and does the
 * slow first run of that code before a caller is waiting.
 */
bool guest_rehearse(vm *target, const struct template *template, uint32_t disk_mib,
                    const char *command, GError **err);

/* Fails unless the command succeeds. */
bool guest_run(vm *target, const char *command, GError **err);

bool guest_ping(vm *target, GError **err);

/* Whether it says that it has no process of its tenant's. */
bool guest_is_vacant(vm *target);

/* Of one that has been claimed. */
bool guest_set_clock(vm *target, GError **err);

/* Has it write its cached changes to the disk; if final, after ending its processes. */
bool guest_flush(vm *target, bool final, GError **err);
