#include "nodeagent/sandboxes/fairness.h"

#include <math.h>

#include "nodeagent/guests/limits.h"

#define REVIEW_MS 1000
/* Of a tenant's use, at each review. Forgetting faster would make the weights swing. */
#define REMEMBERED 0.75
/* Use of up to this share of the node costs no weight. */
#define FREE_SHARE (1.0 / 16)
#define FORGOTTEN_SHARE (FREE_SHARE / 64)
/* So tenants' times are as the fourth roots of their numbers of busy guests. */
#define STEEPNESS 3
/* No review sees a guest that is starting, and others may be waiting for their turn to. */
#define FIRST_WEIGHT_MIN 32U
/* In one review's time. Far more than an idle guest uses, and little enough for a starved one. */
#define ACTIVE_NS (2L * 1000 * 1000)

struct tenant {
    int64_t new_ns;
    double share; /* of the node's cores, lately */
};

static GHashTable *tenants;

static unsigned weight_of(const sandbox *one)
{
    const struct tenant *tenant = g_hash_table_lookup(tenants, one->placement->tenant);
    double share = tenant ? MAX(tenant->share, FREE_SHARE) : FREE_SHARE;

    return (unsigned)lround(CPU_WEIGHT * pow(FREE_SHARE / share, STEEPNESS));
}

unsigned fairness_first_weight(const sandbox *one)
{
    unsigned weight = weight_of(one);

    return MAX(weight, FIRST_WEIGHT_MIN);
}

int64_t fairness_charge(sandbox *one)
{
    struct tenant *tenant = g_hash_table_lookup(tenants, one->placement->tenant);
    int64_t used_ns = vm_bill_ns(one->vm);

    if (!tenant)
        g_hash_table_insert(tenants, g_strdup(one->placement->tenant),
                            tenant = g_new0(struct tenant, 1));
    tenant->new_ns += used_ns;
    return used_ns;
}

/* True if there is no more need to know of the tenant. */
static gboolean update_share(void *name, void *value, void *cores_ns)
{
    struct tenant *tenant = value;
    double latest = MIN((double)tenant->new_ns / *(double *)cores_ns, 1);

    *tenant = (struct tenant){ .share = tenant->share * REMEMBERED + latest * (1 - REMEMBERED) };
    return tenant->share < FORGOTTEN_SHARE;
}

static void review(double cores_ns)
{
    g_autoptr(GList) all = sandboxes_list();
    g_autoptr(GList) active = NULL;

    for (const GList *link = all; link; link = link->next)
        if (((sandbox *)link->data)->vm && fairness_charge(link->data) >= ACTIVE_NS)
            active = g_list_prepend(active, link->data);
    g_hash_table_foreach_remove(tenants, update_share, &cores_ns);
    for (const GList *link = active; link; link = link->next)
        vm_weigh(((sandbox *)link->data)->vm, weight_of(link->data));
    /* There is no need to lower an idle guest, and a tenant may have hundreds. */
    for (const GList *link = all; link; link = link->next)
        if (((sandbox *)link->data)->vm)
            vm_weigh_at_least(((sandbox *)link->data)->vm, weight_of(link->data));
}

static void keep_reviewing(void *unused)
{
    for (int64_t last = now_ms(); fiber_sleep(REVIEW_MS, NULL); last = now_ms())
        review((double)(now_ms() - last) * 1e6 * g_get_num_processors());
}

void fairness_start(void)
{
    tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    fiber_go(keep_reviewing, NULL);
}
