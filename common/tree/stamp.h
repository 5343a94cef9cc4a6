/* Telling from a file's status alone whether it has changed. */
#pragma once

#include <sys/stat.h>

#include "common/base/method.h"

/* Stands for an entry that matches no stamp that was taken of it. 0 stands for no entry. */
#define STAMP_UNKNOWN 1

uint64_t stamp_of(const struct stat *status);
PbFileType type_of(const struct stat *status);

/*
 * File times move in ticks, so a change just after another may leave the stamp as it was. This
 * waits for the tick to end: what is read afterwards goes with the stamp, or the stamp is stale.
 */
void stamp_settle(const struct stat *status);

/* The latest time that a file can be given so that any write to it will change its stamp. */
int64_t settled_nanos(void);

int64_t nanos_of(struct timespec time);
