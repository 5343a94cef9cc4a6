/*
 * The namespace's nftables table. A lookup of tap and source address leads each packet to what its
 * sandbox may do; what matches nothing, a spoofed source included, is dropped. All of it blocks.
 */
#pragma once

#include "nodeagent/network/tap.h"

/* What reaches the gateway, which has the last word. The rest is refused at once. */
enum access {
    ACCESS_NONE,
    ACCESS_NAMES, /* lookups, TCP to what they gave, and the web's two ports */
    ACCESS_TCP,   /* lookups and TCP */
    ACCESS_FULL,  /* lookups, TCP and UDP */
};

/* Replaces the table in one step. The thread must be inside the namespace. */
bool firewall_install(GError **err);

/* A guest starts with ACCESS_NONE. */
bool firewall_add(const struct tap *tap, GError **err);
void firewall_remove(const struct tap *tap);

/* In one step. It outlasts firewall_remove. */
bool firewall_change(const struct tap *tap, enum access from, enum access to, GError **err);

/* What the kernel now does with this guest's packets, a line for each rule. */
GStrv firewall_read_back(const struct tap *tap, GError **err);
