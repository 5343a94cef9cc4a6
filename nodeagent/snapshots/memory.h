/* Between saved memory, which is layers of pages, and the files of RAM that guests map. */
#pragma once

#include "nodeagent/guests/guest.h"

/* A memory image's RAM as a layer, linked for this disk. It is made once for each image. */
PbPart *memory_pack_image(const disk *owner, const PbImageStamp *stamp, int ram, bool shared,
                          GError **err);

/*
 * Gives the disk's folder a file of RAM with the lowest `count` layers, which must be linked there.
 * Guests that ask for the same layers share the file, and so its pages in the host's memory.
 */
bool memory_merge(const disk *owner, const PbSavedMemory *memory, size_t count, GError **err);
