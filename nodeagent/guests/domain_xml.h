/*
 * A guest's definition. Saved memory fixes its devices and microvm has no hot-plug, so every guest
 * has the same ones in the same order: the template, the writable disk, a SCSI controller for
 * further disks, a network card, the channel and a serial console.
 */
#pragma once

#include "nodeagent/storage/catalog.h"

/* Not Debian's smaller microvm build: libvirt 11.3 crashes when it probes that one. */
#define QEMU_PROGRAM "/usr/bin/qemu-system-x86_64"

#define WRITABLE_DISK "vdb"
#define CPU_PERIOD_US 100000
/* Both versions of cgroups take this, and as little as a 4,096th of it. */
#define CPU_WEIGHT 8192

/* The files of a memory image. */
#define IMAGE_RAM "/ram"
#define IMAGE_DEVICES "/devices"
#define IMAGE_DISK "/disk"
#define IMAGE_CONSOLE "/console"

enum vm_origin {
    VM_BOOTED, /* from the kernel, in memory of its own */
    VM_SOURCE, /* the same, but writing its memory to an image */
    VM_CLONE,  /* from an image, whose pages it shares until it changes them */
};

struct vm_shape {
    const struct template *template;
    bool kvm;
    uint32_t vcpus;
    uint32_t memory_mib;
    unsigned weight; /* to start with, or 0 for CPU_WEIGHT; it is no part of a memory image */
};

struct domain_plan {
    struct vm_shape shape;
    enum vm_origin origin;
    const char *image; /* the folder, unless booted */
    const struct boot_files *boot;
    const char *name;
    const char *disk;
    const char *disk_id;
    const PbDriveList *drives; /* NULL for one raw file */
    const char *tap;
    const char *channel;
    const char *console; /* a file, or NULL to discard it */
    unsigned uid;
    unsigned weight;  /* 0 for CPU_WEIGHT */
    unsigned tsc_khz; /* to boot under emulation */
};

char *domain_xml(const struct domain_plan *plan);

/* A volume, to attach. */
char *drive_xml(const char *disk_id, const PbSavedDrive *drive);
