#include "nodeagent/sandboxes/fairness.h"

#include <math.h>

#include "nodeagent/guests/limits.h"

#define REVIEW_MS 1000
/* Of a tenant's use, at each review. Forgetting faster would make the weights swing. */
#define REMEMBERED 0.75
/* Use of up to this share of the node costs no weight. */
#define FREE_SHARE (1.0 / 16)
/* So tenants' times are as the fourth roots of their numbers of busy guests. */
#define STEEPNESS 3
/* Each change is a call to libvirt, so a smaller one than this factor is not made. */
#define LEAST_CHANGE 3
/* In one review's time. Far more than an idle guest uses, and little enough for a starved one. */
#define ACTIVE_NS (2L * 1000 * 1000)

struct tenant {
    int64_t new_ns;
    double share; /* of the node's cores, lately */
    bool has_guests;
};

static GHashTable *tenants;

static unsigned tenant_weight(const struct tenant *tenant)
{
    if (!tenant || g_hash_table_size(tenants) == 1)
        return CPU_WEIGHT;
    double share = CLAMP(tenant->share, FREE_SHARE, 1);

    return (unsigned)(CPU_WEIGHT * pow(FREE_SHARE / share, STEEPNESS));
}

static unsigned weight_of(const sandbox *one)
{
    return tenant_weight(g_hash_table_lookup(tenants, one->placement->tenant));
}

static unsigned least_weight(void)
{
    g_autoptr(GList) all = g_hash_table_get_values(tenants);
    unsigned least = CPU_WEIGHT;

    for (const GList *link = all; link; link = link->next)
        least = MIN(least, tenant_weight(link->data));
    return least;
}

static bool is_far_from(const vm *running, unsigned weight)
{
    return MAX(vm_weight(running), weight) > LEAST_CHANGE * MIN(vm_weight(running), weight);
}

void fairness_charge(sandbox *one)
{
    struct tenant *tenant = g_hash_table_lookup(tenants, one->placement->tenant);
    int64_t cpu_ns = vm_cpu_ns(one->vm);
    /* It falls when a sandbox is given another guest. */
    int64_t used_ns = MAX(cpu_ns - one->turn.cpu_ns, 0);

    if (!tenant)
        g_hash_table_insert(tenants, g_strdup(one->placement->tenant),
                            tenant = g_new0(struct tenant, 1));
    tenant->new_ns += used_ns;
    tenant->has_guests = true;
    one->turn.cpu_ns = cpu_ns;
    one->turn.active = used_ns >= ACTIVE_NS;
}

/* True if there is no more need to know of the tenant. */
static gboolean update_share(void *name, void *value, void *cores_ns)
{
    struct tenant *tenant = value;
    double latest = MIN((double)tenant->new_ns / *(double *)cores_ns, 1);
    bool has_guests = tenant->has_guests;

    *tenant = (struct tenant){ .share = tenant->share * REMEMBERED + latest * (1 - REMEMBERED) };
    return !has_guests && tenant->share < FREE_SHARE;
}

/* There is no need to lower an idle guest, and a tenant may have hundreds. */
static bool is_due(const sandbox *one)
{
    unsigned weight = weight_of(one);

    return (one->turn.active || weight > vm_weight(one->vm)) && is_far_from(one->vm, weight);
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
    for (int64_t last = now_ms(); fiber_sleep(REVIEW_MS, NULL); last = now_ms()) {
        g_autoptr(GList) all = sandboxes_list();
        double cores_ns = (double)(now_ms() - last) * 1e6 * g_get_num_processors();

        for (const GList *link = all; link; link = link->next)
            if (((sandbox *)link->data)->vm)
                fairness_charge(link->data);
        g_hash_table_foreach_remove(tenants, update_share, &cores_ns);
        /* A guest that is nobody's yet is most likely the heaviest tenant's doing. */
        vms_start_at(least_weight());
        for (const GList *link = all; link; link = link->next) {
            sandbox *one = link->data;

            if (!one->vm || one->turn.weighing || !is_due(one))
                continue;
            one->turn.weighing = true;
            fiber_go(weigh, sandbox_ref(one));
        }
    }
}

void fairness_start(void)
{
    tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    fiber_go(review, NULL);
}

void fairness_admit(const sandbox *one, vm *fresh)
{
    if (is_far_from(fresh, weight_of(one)))
        vm_weigh(fresh, weight_of(one));
}
