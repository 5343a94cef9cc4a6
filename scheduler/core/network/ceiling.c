#include "scheduler/core/network/ceiling.h"

#include "common/base/defaults.h"
#include "common/network/rules.h"
#include "scheduler/core/network/lists.h"
#include "scheduler/core/network/operator.h"
#include "scheduler/core/templates/catalog.h"

#define REMEDY "`paddock tenant network` shows it, and only an operator can raise it"

struct bundle_sources sources_of(const core *c, const PbTemplateInfo *template)
{
    static const PbTemplateInfo unknown = PB_INIT(TemplateInfo);

    if (!template)
        template = template_on_nodes(c, DEFAULT_TEMPLATE) ?: &unknown;
    return (struct bundle_sources){ cluster_network(c), WORDS_OF(template, npm_hosts),
                                    WORDS_OF(template, apt_hosts) };
}

GPtrArray *ceiling_entries(const core *c, const struct tenant *tenant)
{
    const PbTenantNetwork *bounds = tenant_network(c, tenant);

    if (!bounds || !bounds->ceiling)
        return NULL;
    /* Never the sandbox's own template: a tenant's image could name any host as its registry. */
    struct bundle_sources sources = sources_of(c, NULL);
    return list_expand(WORDS_OF(bounds->ceiling, allow), &sources);
}

static rules *ceiling_rules(const core *c, const struct tenant *tenant)
{
    g_autoptr(GPtrArray) entries = ceiling_entries(c, tenant);

    return entries ? rules_new((char **)entries->pdata, entries->len, BARE_IS_WEB, NULL) : NULL;
}

static bool check_covered(const rules *ceiling, const char *text, GError **err)
{
    struct net_entry entry;

    return !ceiling || (entry_parse(text, &entry, err) &&
                        (rules_cover(ceiling, &entry) ||
                         fail(err, CODE_PERMISSION_DENIED,
                              "%s is outside the tenant's network ceiling; " REMEDY, text)));
}

bool ceiling_check_entry(const core *c, const struct tenant *tenant, const char *entry,
                         GError **err)
{
    g_autoptr(rules) ceiling = ceiling_rules(c, tenant);

    return check_covered(ceiling, entry, err);
}

static bool check_word(const rules *ceiling, const char *word, const struct bundle_sources *sources,
                       GError **err)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(g_free);

    bundle_expand(word, sources, entries);
    if (!entries->len)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "allow: the bundle %s would open nothing, as the template's settings name no "
                    "such registry; allow its host by name",
                    word);
    for (unsigned i = 0; i < entries->len; i++)
        if (!check_covered(ceiling, entries->pdata[i], err))
            return is_bundle(word) ? fail_within(err, "allow: in the bundle %s, ", word)
                                   : fail_within(err, "allow: ");
    return true;
}

bool ceiling_check(const core *c, const struct tenant *tenant, const PbNetworkPolicy *policy,
                   const PbTemplateInfo *template, GError **err)
{
    if (!policy)
        return true;
    g_autoptr(rules) ceiling = ceiling_rules(c, tenant);
    struct bundle_sources sources = sources_of(c, template);

    if (ceiling && policy->mode == PB_NETWORK_MODE_FULL)
        return fail(err, CODE_PERMISSION_DENIED,
                    "the network mode full is above the tenant's network ceiling, so use an "
                    "allowlist within it; " REMEDY);
    for (size_t i = 0; i < policy->n_allow; i++)
        if (!check_word(ceiling, policy->allow[i], &sources, err))
            return false;
    return true;
}
