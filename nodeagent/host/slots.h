/*
 * Each running guest has a slot, whose number gives its uid, its tap and its address. Each node on
 * a host takes its own block of uids.
 */
#pragma once

#include <sys/types.h>

#include "common/base/error.h"

#define SLOT_COUNT 4096
#define NO_SLOT (-1)

/* Finds the block that this node had, or takes a free one. */
bool slots_open(const char *store_id, GError **err);

/* Gives the block back, once no guest runs. */
void slots_close(void);

int slot_take(GError **err);
void slot_hold(int slot);
void slot_release(int slot);
bool slot_is_held(int slot);

uid_t slot_uid(int slot);

/* A uid of the block that no guest has, for libvirt's own probes. */
uid_t slots_spare_uid(void);

uid_t slots_gateway_uid(void);

/* The slot whose uid it runs as, or NO_SLOT. */
int slot_of_process(pid_t pid);

/* Kills each process that runs as a uid of the block, but for those of held slots. */
void slots_kill_strays(void);
