/*
 * The namespace's nftables table. One lookup of tap and source address leads each packet to its
 * sandbox's policy; what matches nothing, a spoofed source included, is dropped. All of it blocks.
 */
#pragma once

#include "nodeagent/network/tap.h"

/* Replaces the table in one step. The thread must be inside the namespace. */
bool firewall_install(GError **err);

/* Gives a guest the policy "none". */
bool firewall_add(const struct tap *tap, GError **err);
void firewall_remove(const struct tap *tap);

/* What the kernel now does with this guest's packets, a line for each rule. */
GStrv firewall_read_back(const struct tap *tap, GError **err);
