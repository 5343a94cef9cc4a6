/* A restored guest is on another link than the one that its memory knows. */
#pragma once

#include <stdint.h>

/* While processes are held: in the source, where it costs a copy no time. */
void sever_prepare(void);

/* Resets each TCP connection from this address, so that none waits for a peer that is gone. */
void sever_connections(uint32_t address);

/* The new tap may have the old one's address, but never its MAC. */
void sever_neighbour(uint32_t gateway);
