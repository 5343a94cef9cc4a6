#include "nodeagent/sandboxes/gauges.h"

#include "common/daemon/metrics.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/sandboxes/sandbox.h"

#define MIB (1024.0 * 1024)

static struct metric held = {
    METRIC_GAUGE, "paddock_node_sandboxes", "Sandboxes on the node.", { "state" }
};
static struct metric dozing = { METRIC_GAUGE, "paddock_node_dozing_sandboxes",
                                "Running sandboxes that have no guest until their next use." };
static struct metric warm = { METRIC_GAUGE, "paddock_node_warm_guests",
                              "Guests that wait in pools." };
static struct metric cpus = {
    METRIC_GAUGE, "paddock_node_cpus", "CPUs that may be and are promised.", { "kind" }
};
static struct metric memory = {
    METRIC_GAUGE, "paddock_node_memory_bytes", "Memory that may be and is promised.", { "kind" }
};
static struct metric disk_free = { METRIC_GAUGE, "paddock_node_disk_free_bytes",
                                   "Room for sandboxes' disks." };

static void set_capacity(PbCapacity capacity, const char *kind)
{
    metric_set(&cpus, (double)capacity.cpu_millis / 1000, kind);
    metric_set(&memory, (double)capacity.memory_mib * MIB, kind);
}

static void read_gauges(void *unused)
{
    static const PbSandboxState states[] = {
        PB_SANDBOX_STATE_STARTING, PB_SANDBOX_STATE_RUNNING, PB_SANDBOX_STATE_PAUSED,
        PB_SANDBOX_STATE_STOPPED,  PB_SANDBOX_STATE_LOST,
    };
    g_autoptr(GList) all = sandboxes_list();

    for (size_t i = 0; i < G_N_ELEMENTS(states); i++) {
        g_autofree char *word = pb_enum_word(PB_TYPE(SandboxState), states[i]);
        unsigned count = 0;

        for (const GList *link = all; link; link = link->next)
            count += ((const sandbox *)link->data)->state == states[i];
        metric_set(&held, count, word);
    }
    unsigned asleep = 0;
    for (const GList *link = all; link; link = link->next)
        asleep += ((const sandbox *)link->data)->dozing;
    metric_set(&dozing, asleep);
    metric_set(&warm, pools_ready());
    set_capacity(capacity_total(), "capacity");
    set_capacity(capacity_used(), "used");
    metric_set(&disk_free, (double)disks_space().free_mib * MIB);
}

void gauges_start(void)
{
    metrics_on_scrape(read_gauges, NULL);
}
