#include "nodeagent/sandboxes/fairness.h"

#include <math.h>

#include "nodeagent/guests/limits.h"

#define REVIEW_MS 1000
/* In one review's time. Far more than an idle guest uses, and little enough for a starved one. */
#define BUSY_NS (2L * 1000 * 1000)

/* How many of each tenant's guests were busy. A tenant with no guests is left out. */
static GHashTable *busy_by_tenant;

static unsigned busy_count(const char *tenant)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(busy_by_tenant, tenant));
}

static unsigned weight_when_busy(const sandbox *one)
{
    unsigned count = busy_count(one->placement->tenant);

    /* By halves, so that a count that wavers seldom changes every guest's weight. */
    return count && g_hash_table_size(busy_by_tenant) > 1 ? CPU_WEIGHT >> lround(log2(count))
                                                          : CPU_WEIGHT;
}

/* An idle guest has it whole, so that it answers its next call at once. */
static unsigned weight_of(const sandbox *one)
{
    return one->turn.busy ? weight_when_busy(one) : CPU_WEIGHT;
}

static void count_guest(sandbox *one)
{
    const char *tenant = one->placement->tenant;
    int64_t cpu_ns = vm_cpu_ns(one->vm);

    /* The time falls when a sandbox is given another guest. */
    one->turn.busy = ABS(cpu_ns - one->turn.cpu_ns) >= BUSY_NS;
    one->turn.cpu_ns = cpu_ns;
    g_hash_table_insert(busy_by_tenant, g_strdup(tenant),
                        GUINT_TO_POINTER(busy_count(tenant) + one->turn.busy));
}

/* In a fiber of its own, since libvirt waits for whatever else the guest is doing. */
static void weigh(void *arg)
{
    g_autoptr(sandbox) one = arg;

    if (one->vm)
        vm_weigh(one->vm, weight_of(one));
    one->turn.weighing = false;
}

static void review(void *unused)
{
    while (fiber_sleep(REVIEW_MS, NULL)) {
        g_autoptr(GList) all = sandboxes_list();

        g_hash_table_remove_all(busy_by_tenant);
        for (const GList *link = all; link; link = link->next)
            if (((sandbox *)link->data)->vm)
                count_guest(link->data);
        for (const GList *link = all; link; link = link->next) {
            sandbox *one = link->data;

            if (!one->vm || one->turn.weighing || vm_weight(one->vm) == weight_of(one))
                continue;
            one->turn.weighing = true;
            fiber_go(weigh, sandbox_ref(one));
        }
    }
}

void fairness_start(void)
{
    busy_by_tenant = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    fiber_go(review, NULL);
}

void fairness_admit(const sandbox *one, vm *fresh)
{
    vm_weigh(fresh, weight_when_busy(one));
}
