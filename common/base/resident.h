/* How much of a process is in memory. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* In bytes. `own` leaves out the pages of files, which the kernel can drop. */
struct resident {
    size_t all, own;
};

/* A descriptor for resident_read, or -1. */
int resident_open(pid_t pid);

/* One system call. Zeros if it fails. */
struct resident resident_read(int fd);
