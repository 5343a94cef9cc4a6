#include "scheduler/core/snapshots/origin.h"

#include <math.h>

#include "scheduler/core/network/choice.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/volumes/mounts.h"

struct origin origin_in(const core *c, const PbSnapshotRecord *record, bool disk_only)
{
    return (struct origin){ .state = record->state,
                            .disk_only = disk_only || record->disk_only,
                            .holder = g_hash_table_lookup(c->nodes, record->node) };
}

bool origin_fits(const PbSnapshotRecord *record, const PbSettings *wanted, bool disk_only,
                 bool *memory_alone, GError **err)
{
    const PbSettings *has = record->settings;
    PbSettings fixed = no_settings;

    fixed.disk_mib = wanted->disk_mib;
    fixed.hardened = wanted->hardened;
    /* A copy may gain a policy, but never lose or change one. */
    fixed.policy = *has->policy ? wanted->policy : "";
    fixed.programs = wanted->programs;
    fixed.n_programs = wanted->n_programs;
    if (!(*memory_alone = settings_match(&fixed, has, err)))
        return false;
    if (disk_only || record->disk_only)
        return true;
    /* A guest sees whole vCPUs. Its share of their time is the host's affair. */
    fixed.cpus = ceil(wanted->cpus) == ceil(has->cpus) ? 0 : wanted->cpus;
    fixed.memory_mib = wanted->memory_mib;
    return settings_match(&fixed, has, err);
}

/* Leaves the record unset if the plan starts from a template. */
static bool find_source(const core *c, const call *from, const struct blueprint *plan,
                        struct source *found, GError **err)
{
    const char *named = plan->asked->snapshot, *template = plan->settings->template_;
    const PbDocument *snapshot;

    if (from->source) {
        *found = *from->source;
        return found->record ||
               fail(err, CODE_ABORTED, "a copy ended while the scheduler changed; try again");
    }
    if (*named)
        snapshot = snapshot_require(c, from, named, err);
    else if (g_str_equal(template, from->tenant->record->default_settings->template_))
        /* An admin has given it to every member. */
        snapshot = document_find(c, from->tenant->name, PB_DOCUMENT_SNAPSHOT, template);
    else
        snapshot = snapshot_find(c, from, template);
    if (snapshot)
        *found = (struct source){ snapshot->snapshot, snapshot->name, .whole = *named != 0 };
    return snapshot || (!*named && (!plan->asked->disk_only ||
                                    fail(err, CODE_INVALID_ARGUMENT,
                                         "--disk-only needs a snapshot as the template, and there "
                                         "is no snapshot %s; see `paddock snapshot list`",
                                         template)));
}

static bool check_wishes(const struct source *source, const struct blueprint *plan, GError **err)
{
    const char *template = plan->asked->template_, *its = source->record->settings->template_;
    g_autoptr(GError) difference = NULL;
    PbSettings wanted = *plan->asked;
    bool memory_alone;

    if (*template && !g_str_equal(template, source->snapshot) && !g_str_equal(template, its))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "snapshot %s rests on template \"%s\", not \"%s\"; leave the template out",
                    source->snapshot, its, template);
    /* A tenant's default hardening binds as if it were asked for. */
    wanted.hardened = plan->settings->hardened;
    if (origin_fits(source->record, &wanted, wanted.disk_only, &memory_alone, &difference))
        return true;
    return fail(err, CODE_FAILED_PRECONDITION, "snapshot %s was taken with %s; %s",
                source->snapshot, difference->message,
                memory_alone ? "its saved memory fixes that, so leave the setting out, or start "
                               "from its files alone with --disk-only"
                             : "that cannot be changed, so leave the setting out, or take a "
                               "snapshot of a sandbox that was created with it");
}

/* A grant that has been removed since is one that the source no longer has. */
static GPtrArray *living_grants(const core *c, const call *from, const PbSettings *settings)
{
    GPtrArray *names = g_ptr_array_new();

    for (size_t i = 0; i < settings->n_grants; i++)
        if (document_find(c, from->tenant->name, PB_DOCUMENT_GRANT, settings->grants[i]))
            g_ptr_array_add(names, settings->grants[i]);
    return names;
}

/* The source's, under what was asked for. */
static PbSettings *settings_from(const core *c, const call *from, const struct source *source,
                                 const struct blueprint *plan, GError **err)
{
    const PbSettings *its = source->record->settings;
    const PbNetworkPolicy *network = plan->asked->network;
    g_autoptr(GPtrArray) grants = living_grants(c, from, its);
    PbSettings over = *plan->asked;

    over.template_ = its->template_;
    /* A tenant's default binds a copy that has none of its own. */
    over.policy = *its->policy ? its->policy : plan->settings->policy;
    over.snapshot = source->snapshot ? (char *)source->snapshot : its->snapshot;
    over.disk_only =
        source->snapshot ? over.disk_only || source->record->disk_only : its->disk_only;
    if (source->whole && !over.n_grants && !(network && network->mode == PB_NETWORK_MODE_NONE))
        LIST_LEND(&over, grants, grants);
    if (!source->whole)
        network = plan->settings->network;

    g_autoptr(PbSettings) settings = settings_overlay(its, &over, err);
    if (!settings || !mounts_inherit(its, plan->asked, settings, err))
        return NULL;
    pb_free(settings->network);
    settings->network = network ? pb_copy(network) : NULL;
    return !source->whole || choice_lay_over(&settings->network, its->network, err)
               ? g_steal_pointer(&settings)
               : NULL;
}

static bool inherit_the_rest(const call *from, const PbSnapshotRecord *record,
                             struct blueprint *plan, GError **err)
{
    const PbTimers *timers = from->method->id == METHOD_ACQUIRE
                                 ? ((const PbAcquireRequest *)from->request)->timers
                                 : ((const PbCreateSandboxRequest *)from->request)->timers;
    g_autoptr(map) asked = plan->labels;

    plan->network_inherited = !plan->asked->network && !plan->asked->n_grants;
    plan->timers = timers_overlay(timers_overlay(plan->timers, record->timers), timers);
    plan->labels = map_overlay(MAP_OF(record, labels), *asked);
    return labels_check("labels", *plan->labels, err);
}

bool origin_choose(const core *c, const call *from, struct blueprint *plan, GError **err)
{
    struct source source = { 0 };

    if (!find_source(c, from, plan, &source, err))
        return false;
    if (!source.record)
        return true;
    if (source.snapshot && !check_wishes(&source, plan, err))
        return false;
    PbSettings *settings = settings_from(c, from, &source, plan, err);

    if (!settings)
        return false;
    pb_free(plan->settings);
    plan->settings = settings;
    plan->origin = origin_in(c, source.record, plan->asked->disk_only);
    plan->origin.only_there = source.only_there;
    plan->digest = source.record->state->template_digest;
    return !source.whole || inherit_the_rest(from, source.record, plan, err);
}
