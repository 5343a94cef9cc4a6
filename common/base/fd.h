/* File descriptors that close with their scope. */
#pragma once

#include <glib.h>
#include <unistd.h>

static inline void fd_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

/* scoped_fd int fd = open(...); pass it on with g_steal_fd. */
#define scoped_fd __attribute__((cleanup(fd_close)))
