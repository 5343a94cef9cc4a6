/* The programs of a local cluster, and what each is configured with. */
#pragma once

#include "api/cli/local/plan.h"
#include "api/cli/local/process.h"

/* In the order in which they start. Node N is PROGRAM_FIRST_NODE + N - 1. */
enum program {
    PROGRAM_ETCD,
    PROGRAM_SCHEDULER,
    PROGRAM_API,
    PROGRAM_FIRST_NODE,
    PROGRAM_COUNT = PROGRAM_FIRST_NODE + NODES_MAX,
};

/* "etcd", "scheduler", "api", "node1" and so on. */
const char *program_name(unsigned program);

/* How many the plan has. */
unsigned program_count(const plan *wanted);

/* Where any program but etcd serves its metrics and probes. The scheme may be "". */
char *program_metrics_address(unsigned program, const plan *wanted, const char *scheme);

/* Chooses ports for those that are not running. */
bool programs_choose_ports(plan *wanted, GError **err);

/* Writes its config file. If that, or the program itself, has changed, it is stopped first. */
bool program_configure(unsigned program, const plan *wanted, const char *key, GError **err);

launch *program_start(unsigned program, GError **err);

/* Stops it, and a node's guests with it. Its data stays. */
bool program_retire(unsigned program, GError **err);
