/*
 * A booted guest's memory, devices and writable disk, taken at one instant, for clones to start
 * from. Images are made on first use, in the image folder that the host's nodes share, and the
 * least recently used go when there are too many.
 */
#pragma once

#include "nodeagent/guests/guest.h"

/* What saved memory fixes. A clone's disk can grow, but not shrink. */
struct size_class {
    struct vm_shape shape;
    uint32_t disk_mib;
};

typedef struct memory_image memory_image;

/* Removes those that a node died while making: they belong to a uid that another guest will get. */
void memory_images_recover(void);

bool memory_image_exists(const struct size_class *class);

/* Finds or makes it. It is not evicted while it is open. */
memory_image *memory_image_open(const struct size_class *class, GError **err);
memory_image *memory_image_ref(memory_image *self);
void memory_image_close(memory_image *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(memory_image, memory_image_close)

/* A running guest on a disk of its own. */
bool memory_image_clone(const memory_image *self, unsigned weight, guest *out, GError **err);
