/*
 * A file of guest pages: the pages, then the runs that say where they go, then a trailer. All of
 * this blocks.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

#define GUEST_PAGE 4096
#define PAGES_PER_MIB 256

/* A guest's RAM, in its QEMU. */
struct guest_ram {
    pid_t pid;
    uint64_t address;
    uint32_t pages;
};

typedef struct pages_writer pages_writer;

/* A file that is to lie over no other leaves out pages of zeros. */
pages_writer *pages_begin(const char *path, bool lowest, GError **err);

/*
 * Adds the pages that are QEMU's own and no longer a file's, and each whose byte in `also` is set.
 * Up to 16 MiB are only copied, so that an idle guest is not kept waiting for a write.
 */
bool pages_add_changed(pages_writer *self, const struct guest_ram *ram, const uint8_t *also,
                       GError **err);

/* Adds what is not a hole in a file of RAM. */
bool pages_add_file(pages_writer *self, int ram, GError **err);

bool pages_finish(pages_writer *self, GError **err);
void pages_writer_free(pages_writer *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pages_writer, pages_writer_free)

/* These read one, and refuse it if it has a page past the guest's last. */
bool pages_mark(const char *path, uint8_t *marks, uint32_t pages, GError **err);
bool pages_write_to_file(const char *path, int ram, uint32_t pages, GError **err);

/* For a small file. */
bool pages_write_to_guest(const char *path, const struct guest_ram *ram, GError **err);
