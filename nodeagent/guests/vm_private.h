/* For the files that make up a vm. */
#pragma once

#include "common/loop/io.h"
#include "nodeagent/guests/libvirt.h"
#include "nodeagent/guests/vm.h"

/* Counted: the fiber that tells libvirt of a weight may outlive the vm. */
struct scale {
    unsigned weight;
    virDomain *domain; /* while that fiber runs */
};

struct vm {
    char *name; /* DISK-SLOT, which is all that a later process needs to adopt it */
    char *disk_id;
    int slot;
    virDomain *domain;
    io *process;
    pid_t pid;
    struct scale *scale;
    int64_t billed_ns;
    channel *channel;
    PbGuestNote *note;
    int image_ram;
    stream *release; /* the call that is to undo a hold */
    bool adopted;
    bool suspended;
    int64_t lag_us; /* of its clock, which stops with its CPUs */
};

/* To the QEMU of its domain. */
bool vm_connect(vm *self, bool torn, GError **err);

bool note_begin(vm *self, const struct vm_shape *shape, const char *image, GError **err);
void note_recover(vm *self);
void note_remove(const char *disk_id);

/* Takes a vm whose QEMU has ended, and blocks until libvirt has let go of it. */
bool vm_forget_domain(void *arg, GError **err);
