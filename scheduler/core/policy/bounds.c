#include "scheduler/core/policy/bounds.h"

#include <math.h>

#include "common/base/validate.h"
#include "common/network/rules.h"
#include "common/policy/charter.h"
#include "scheduler/core/document.h"
#include "scheduler/core/network/ceiling.h"
#include "scheduler/core/network/choice.h"
#include "scheduler/core/network/lists.h"
#include "scheduler/core/sandboxes/placing.h"

static double capped(double value, double cap)
{
    return cap > 0 ? MIN(value, cap) : value;
}

/* A sandbox's own document gives it its size, and its tenant's only lowers that. */
static void choose_size(const charters *all, const PbSettings *asked, PbSettings *settings)
{
    const charter *own = all->of[CHARTER_OF_SANDBOX], *tenants = all->of[CHARTER_OF_TENANT];
    double cpus = settings->cpus, memory = asked->usual_memory_mib ?: settings->memory_mib;

    cpus = own && own->max_cpu > 0 ? own->max_cpu : cpus;
    memory = own && own->max_memory_mib > 0 ? own->max_memory_mib : memory;
    if (asked->cpus == 0)
        settings->cpus = round(capped(cpus, tenants ? tenants->max_cpu : 0) * 1000) / 1000;
    if (!asked->memory_mib)
        settings->memory_mib = (uint32_t)capped(memory, tenants ? tenants->max_memory_mib : 0);
}

static bool check_size(const charters *all, const PbSettings *settings, GError **err)
{
    for (int i = 0; i < CHARTER_COUNT; i++) {
        const charter *one = all->of[i];

        if (one && one->max_cpu > 0 && round(settings->cpus * 1000) > round(one->max_cpu * 1000))
            return charter_deny(all, i, err, "%g vCPUs is over its max_cpu; give --cpus %g or less",
                                settings->cpus, one->max_cpu);
        if (one && capped(settings->memory_mib, one->max_memory_mib) < settings->memory_mib)
            return charter_deny(all, i, err,
                                "%u MiB is over its max_memory_mb; give --memory %.0fM or less",
                                settings->memory_mib, one->max_memory_mib);
    }
    return size_check(settings->cpus, settings->memory_mib, settings->disk_mib, err);
}

static bool choose_network(const charter *own, PbSettings *settings, GError **err)
{
    g_autoptr(PbNetworkPolicy) old = settings->network;
    PbNetworkPolicy network = PB_INIT(NetworkPolicy);

    if (own->network_open) {
        network.mode = PB_NETWORK_MODE_FULL;
    } else {
        network.allow = own->hosts;
        network.n_allow = g_strv_length(own->hosts);
    }
    if (old) {
        network.deny = old->deny;
        network.n_deny = old->n_deny;
    }
    settings->network = pb_copy(&network);
    return choice_tidy(&settings->network, err);
}

/* NULL if it leaves the network open. A tenant's image could name any host as its registry. */
static GPtrArray *hosts_of(const core *c, const charters *all, int which,
                           const PbTemplateInfo *template)
{
    const charter *one = all->of[which];

    if (!one || one->network_open)
        return NULL;
    struct bundle_sources sources = sources_of(c, which == CHARTER_OF_TENANT ? NULL : template);

    return list_expand((struct word_list){ one->hosts, g_strv_length(one->hosts) }, &sources);
}

static rules *rules_of(const GPtrArray *entries)
{
    return rules_new((char **)entries->pdata, entries->len, BARE_IS_WEB, NULL);
}

static bool covers(const rules *bound, const char *text)
{
    struct net_entry entry;

    return bound && entry_parse(text, &entry, NULL) && rules_cover(bound, &entry);
}

static bool covers_grant(const rules *bound, const PbGrant *grant)
{
    for (size_t i = 0; i < grant->n_targets; i++) {
        g_autofree char *entry =
            g_strdup_printf("%s:%u", grant->targets[i]->domain, grant->targets[i]->port);

        if (covers(bound, entry))
            return true;
    }
    return false;
}

bool bounds_check_network(const core *c, const struct tenant *tenant, const PbSettings *settings,
                          const PbTemplateInfo *template, GError **err)
{
    const PbNetworkPolicy *network = settings->network ?: &(PbNetworkPolicy)PB_INIT(NetworkPolicy);
    g_auto(charters) all = { 0 };

    if (!charters_find(tenant_policy(c, tenant), settings->policy, &all, err))
        return false;
    for (int which = 0; which < CHARTER_COUNT; which++) {
        g_autoptr(GPtrArray) hosts = hosts_of(c, &all, which, template);

        if (!hosts)
            continue;
        struct bundle_sources sources = sources_of(c, template);
        g_autoptr(GPtrArray) wanted = list_expand(WORDS_OF(network, allow), &sources);
        g_autoptr(rules) bound = rules_of(hosts);

        if (network->mode == PB_NETWORK_MODE_FULL)
            return charter_deny(&all, which, err,
                                "its network_default is deny, so the network cannot be full");
        for (unsigned i = 0; i < wanted->len; i++)
            if (!covers(bound, wanted->pdata[i]))
                return charter_deny(&all, which, err, "%s is not in its network_allowlist",
                                    (char *)wanted->pdata[i]);
        for (size_t i = 0; i < settings->n_grants; i++) {
            const PbDocument *found =
                document_find(c, tenant->name, PB_DOCUMENT_GRANT, settings->grants[i]);

            if (found && !covers_grant(bound, found->grant->grant))
                return charter_deny(&all, which, err,
                                    "no domain of the grant %s is in its network_allowlist",
                                    settings->grants[i]);
        }
    }
    return true;
}

bool bounds_admit(const core *c, const call *from, struct blueprint *plan, GError **err)
{
    const PbSettings *asked = plan->asked;
    PbSettings *settings = plan->settings;
    bool copied = (from->source || *asked->snapshot) && !*asked->policy;
    g_auto(charters) all = { 0 };

    settings->usual_memory_mib = 0;
    if (!charters_find(tenant_policy(c, from->tenant), settings->policy, &all, err))
        return false;
    const charter *own = all.of[CHARTER_OF_SANDBOX];

    if (!plan->origin.state)
        choose_size(&all, asked, settings);
    if (own && !copied && !(asked->network && asked->network->mode) &&
        !choose_network(own, settings, err))
        return false;
    return check_size(&all, settings, err) &&
           (plan->network_inherited ||
            bounds_check_network(c, from->tenant, settings, plan->template, err));
}

static void add_covered(GPtrArray *both, const GPtrArray *entries, const GPtrArray *by)
{
    g_autoptr(rules) bound = rules_of(by);

    for (unsigned i = 0; i < entries->len; i++)
        if (covers(bound, entries->pdata[i]))
            g_ptr_array_add(both, g_strdup(entries->pdata[i]));
}

GPtrArray *bounds_narrow(const core *c, const struct tenant *tenant, const PbSettings *settings,
                         const PbTemplateInfo *template, GPtrArray *ceiling)
{
    g_auto(charters) all = { 0 };

    if (!charters_find(tenant_policy(c, tenant), settings->policy, &all, NULL)) {
        g_clear_pointer(&ceiling, g_ptr_array_unref);
        return g_ptr_array_new();
    }
    for (int which = 0; which < CHARTER_COUNT; which++) {
        g_autoptr(GPtrArray) hosts = hosts_of(c, &all, which, template);
        g_autoptr(GPtrArray) wider = hosts ? g_steal_pointer(&ceiling) : NULL;

        if (wider) {
            /* Entries that only overlap are both left out, which errs on the shut side. */
            ceiling = g_ptr_array_new_with_free_func(g_free);
            add_covered(ceiling, hosts, wider);
            add_covered(ceiling, wider, hosts);
        } else if (hosts) {
            ceiling = g_steal_pointer(&hosts);
        }
    }
    return ceiling;
}
