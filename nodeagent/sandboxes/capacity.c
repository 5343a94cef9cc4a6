#include "nodeagent/sandboxes/capacity.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

#include "nodeagent/host/slots.h"
#include "nodeagent/storage/disk.h"

#define HOST_RESERVE_MIB 1024
#define SANDBOXES_PER_CORE 32
#define VCPUS_MAX 64
/* The rest are for pools, and for guests that are still being taken down. */
#define SANDBOXES_MAX (SLOT_COUNT * 3 / 4)

static PbCapacity total = PB_INIT(Capacity);
static PbCapacity used = PB_INIT(Capacity);
static uint64_t disk_reserve_mib;

static uint64_t millis(double cpus)
{
    return llround(cpus * 1000);
}

void capacity_start(const struct capacity_config *config)
{
    uint64_t host_mib = (uint64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20;
    uint64_t memory_mib = config->memory_mib ?: host_mib - MIN(HOST_RESERVE_MIB, host_mib / 4);
    unsigned cores = g_get_num_processors();
    double cpus = config->cpus > 0 ? config->cpus : cores * SANDBOXES_PER_CORE;
    uint64_t disk_mib = disks_space().total_mib;

    disk_reserve_mib = config->disk_reserve_mib;
    total.memory_mib = llround((double)memory_mib * config->overcommit);
    total.cpu_millis = millis(cpus * config->overcommit);
    total.sandboxes = SANDBOXES_MAX;
    total.max_memory_mib = MIN(memory_mib, total.memory_mib);
    total.max_cpu_millis = MIN(millis(MIN(cores, VCPUS_MAX)), total.cpu_millis);
    total.max_disk_mib = MIN(disk_mib, UINT32_MAX);
}

PbCapacity capacity_total(void)
{
    return total;
}

PbCapacity capacity_used(void)
{
    return used;
}

bool capacity_check(const PbSettings *settings, GError **err)
{
    if (used.memory_mib + settings->memory_mib > total.memory_mib ||
        used.cpu_millis + millis(settings->cpus) > total.cpu_millis ||
        used.sandboxes >= total.sandboxes)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the node is full; destroy one of its sandboxes, or wait for one to go idle");
    return true;
}

bool capacity_check_disk(const PbSettings *settings, GError **err)
{
    uint64_t free_mib = disks_space().free_mib;

    /* Disks are sparse, so only the new one is counted at its full size. */
    if (free_mib < disk_reserve_mib + settings->disk_mib)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "the node's disk has %" PRIu64
                    " MiB free, too little for a %u MiB disk and its "
                    "reserve of %" PRIu64 " MiB; ask for a smaller disk or free some space",
                    free_mib, settings->disk_mib, disk_reserve_mib);
    return true;
}

bool capacity_has_disk_reserve(void)
{
    return disks_space().free_mib >= disk_reserve_mib;
}

void capacity_take(const PbSettings *settings)
{
    used.memory_mib += settings->memory_mib;
    used.cpu_millis += millis(settings->cpus);
    used.sandboxes++;
}

void capacity_return(const PbSettings *settings)
{
    used.memory_mib -= settings->memory_mib;
    used.cpu_millis -= millis(settings->cpus);
    used.sandboxes--;
}
