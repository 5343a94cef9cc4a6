/* What a guest may take of its host, and what it has taken. */
#pragma once

#include "nodeagent/guests/vm.h"

/* Lets its vCPUs run for this many cores' time together. That is no limit if it is whole. */
bool vm_limit_cpu(vm *self, double cpus, GError **err);

/* Against other guests, when the cores are short. These do not wait, and ignore a small change. */
void vm_weigh(vm *self, unsigned weight);
void vm_weigh_at_least(vm *self, unsigned weight);

/* Asks at full weight, so that a guest which is short of cores is not taken for a silent one. */
bool vm_answers(vm *self, bool (*ask)(vm *self, GError **err), int64_t patience_ms);

/* Of all of QEMU's threads, and so with what its devices cost. */
int64_t vm_cpu_ns(const vm *self);

/* What it has used since the last bill. */
int64_t vm_bill_ns(vm *self);

/* Keeps off its bills what it has used since vm_cpu_ns gave this. */
void vm_waive_since(vm *self, int64_t cpu_ns);

/* As its domain and its cgroup have them. */
struct vm_limits {
    bool kvm;
    double cpu_share;
    uint32_t host_memory_mib;
};

bool vm_read_limits(vm *self, struct vm_limits *limits, GError **err);
