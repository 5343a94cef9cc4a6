/* The node's part in freeing the store, and its figures about the store. */
#pragma once

#include <stdint.h>

void sweeping_start(uint32_t grace_seconds);
