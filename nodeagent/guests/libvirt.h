/* libvirt's QEMU driver, embedded in the node. Guests outlive the process and are found again. */
#pragma once

#include <libvirt/libvirt-qemu.h>
#include <libvirt/libvirt.h>

#include "common/base/error.h"
#include "nodeagent/host/view.h"

#define LIBVIRT_DIR STATE_DIR "/libvirt"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(virDomain, virDomainFree)

bool libvirt_open(GError **err);

/* Its calls block, so they belong in fiber_offload. */
virConnect *libvirt_connection(void);

/* Such as "10.0". A point release loads what the others of its series saved. */
char *libvirt_qemu_series(void);

/* A guest that pauses for a full disk is tried again each second, unless it is to be left. */
void libvirt_leave_paused(const char *name, bool leave);

/* False, with this thread's last libvirt error after `doing`. */
bool fail_libvirt(GError **err, const char *doing);

/* Sends QEMU one JSON command and gives its reply, unless that is an error. */
char *libvirt_monitor(virDomain *domain, const char *command, GError **err);

/* Of a domain's QEMU; 0 if there is no record of one. */
pid_t libvirt_pid(const char *name);

/* Before all else that is made for a domain: libvirt would make its folders first. */
bool libvirt_leave_trace(const char *name, GError **err);

/* Removes what libvirt leaves of a domain that has ended, or that it never finished starting. */
void libvirt_sweep(const char *name, bool crashed);

/* The names of all domains that have left a trace, and have not been swept. */
GStrv libvirt_traces(void);
