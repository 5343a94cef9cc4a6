/*
 * Guests that boot, with no memory image. One of those outweighs the layers that most imported
 * images add, and takes a boot to make, so it pays only for an image that keeps being used.
 */
#pragma once

#include "nodeagent/guests/memory_image.h"

/* Counts a use of the class, and says whether this one should boot. */
bool direct_is_better(const struct size_class *class);

/* A running guest on a new disk. */
bool direct_boot(const struct size_class *class, guest *out, GError **err);
