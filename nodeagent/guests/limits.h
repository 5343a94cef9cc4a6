/* What a guest may take of its host, and what it has taken. */
#pragma once

#include "nodeagent/guests/vm.h"

/* Lets its vCPUs run for this many cores' time together. That is no limit if it is whole. */
bool vm_limit_cpu(vm *self, double cpus, GError **err);

/* Against other guests, when the cores are short. The vm may be stopped meanwhile. */
void vm_weigh(vm *self, unsigned weight);

/* 0 if an earlier process started it, and this one has not weighed it. */
unsigned vm_weight(const vm *self);

/* Of all of QEMU's threads, and so with what its devices cost. */
int64_t vm_cpu_ns(const vm *self);

/* As its domain and its cgroup have them. */
struct vm_limits {
    bool kvm;
    double cpu_share;
    uint32_t host_memory_mib;
};

bool vm_read_limits(vm *self, struct vm_limits *limits, GError **err);
