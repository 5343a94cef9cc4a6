/* paddock-node --join: enrols this machine in a cluster, and writes its identity and config. */
#pragma once

#include "common/base/error.h"

/* Whether API servers could call a node that listens on HOST:PORT. Call it in a fiber. */
bool address_check(const char *key, const char *address, GError **err);

/*
 * Call it first. Returns at once unless --join is given. Otherwise the process either exits, or
 * starts again as `paddock-node --config FILE`, which also takes the token out of `ps`.
 */
void join_if_asked(char **argv);
