/* What `paddock doctor` and apt's hook ask of a node. Neither disturbs one that is running. */
#pragma once

#include "common/base/error.h"

/* Loads the firewall into a network namespace that ends with this process. */
bool firewall_try(GError **err);

/* Prints a line for each sandbox here whose memory that version of QEMU could not load. */
bool stranded_print(const char *state, const char *images, const char *qemu, GError **err);
