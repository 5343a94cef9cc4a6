#include "scheduler/core/nodes/strays.h"

#include "scheduler/core/document.h"
#include "scheduler/core/link.h"
#include "scheduler/core/name.h"
#include "scheduler/core/network/delivery.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/removal.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/sandboxes/storing.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/tenants/tenant.h"

#define RECALL_MS 60000
/* More than any settings come to, and less than a record may be. */
#define PLACEMENT_BYTES_MAX ((size_t)384 << 10)
/* For all that one node has adopted, so that it cannot fill etcd with what it makes up. */
#define NODE_BYTES_MAX ((size_t)32 << 20)
/* No key can have this name, so no member sees the sandbox. */
#define UNKNOWN_OWNER "(unknown)"

struct recall {
    uint64_t call_id;
    struct node *node;
    char id[SANDBOX_ID_SIZE];
};

void strays_forget(struct node *node)
{
    g_hash_table_remove_all(node->strays);
}

unsigned strays_count(const struct node *node)
{
    return g_hash_table_size(node->strays);
}

static void keep(struct node *node, const PbHeld *held)
{
    PbHeld *copy = pb_copy(held);

    g_hash_table_replace(node->strays, copy->id, copy);
}

static void recall(core *c, struct node *node, const char *id)
{
    PbRecallRequest request = PB_INIT(RecallRequest);
    struct recall *self = g_new(struct recall, 1);

    request.id = (char *)id;
    *self = (struct recall){ ask_node(c, node, METHOD_RECALL, &request, "", RECALL_MS), node };
    g_strlcpy(self->id, id, sizeof self->id);
    g_hash_table_add(c->recalls, self);
}

void stray_learn(struct node *node, const PbHeld *held)
{
    if (held->ended)
        g_hash_table_remove(node->strays, held->id);
    else if (g_hash_table_contains(node->strays, held->id))
        keep(node, held);
}

static bool knows_template(const core *c, const struct node *node, const char *digest)
{
    const PbRegisterRequest *facts = node->record->facts;

    for (size_t i = 0; i < facts->n_templates; i++)
        if (g_str_equal(facts->templates[i]->digest, digest))
            return true;
    return document_find(c, EVERYONE, PB_DOCUMENT_CONTENT, digest) != NULL;
}

/* Whether an earlier leader could have put it there. We have only the node's word that one did. */
static bool is_plausible(const core *c, const struct node *node, const PbHeld *held,
                         const struct tenant *tenant)
{
    bool dedicated = g_hash_table_contains(c->dedications, tenant->name);

    return c->cluster->restore_held && node->link && !node->link->drop_ms &&
           !node->record->removed && !tenant->record->deleting &&
           g_str_equal(node->record->dedicated_to, dedicated ? tenant->name : "") &&
           held->epoch >> EPOCH_TERM_SHIFT < c->term &&
           (held->state == PB_SANDBOX_STATE_RUNNING || held->state == PB_SANDBOX_STATE_PAUSED ||
            held->state == PB_SANDBOX_STATE_STOPPED);
}

static bool could_be_created(const struct tenant *tenant, const PbPlacement *placement)
{
    PbSettings plain = *placement->settings;
    g_autoptr(GError) error = NULL;

    plain.template_ = "";
    plain.network = NULL;
    plain.n_grants = 0;
    g_autoptr(PbSettings) checked = settings_overlay(&no_settings, &plain, &error);

    return checked && protobuf_c_message_get_packed_size(&placement->base) <= PLACEMENT_BYTES_MAX &&
           (!*placement->name || name_check("sandbox", placement->name, &error)) &&
           quota_check(tenant, (struct amount){ 0 }, settings_size(checked), &error);
}

/* Its volumes may be another's by the records, and its tenant's name a later tenant's. */
static bool is_adoptable(const core *c, const struct node *node, const PbHeld *held,
                         const PbPlacement *placement)
{
    const struct tenant *tenant = g_hash_table_lookup(c->tenants, placement->tenant);

    return tenant && is_plausible(c, node, held, tenant) &&
           tenant->record->created_us == placement->tenant_created_us &&
           g_str_equal(placement->id, held->id) && placement->epoch == held->epoch &&
           !placement->ephemeral && placement->settings && !placement->settings->n_volumes &&
           knows_template(c, node, placement->template_digest) &&
           could_be_created(tenant, placement);
}

/* The node has only the network that it began with, which may have been narrowed since. */
static struct sandbox *make_record(core *c, PbPlacement placement)
{
    const struct tenant *tenant = g_hash_table_lookup(c->tenants, placement.tenant);
    struct sandbox *namesake = g_hash_table_lookup(tenant->by_affinity, placement.name);
    PbSandboxRecord record = PB_INIT(SandboxRecord);
    PbSettings settings = *placement.settings;

    if (namesake && sandbox_is_final(namesake))
        lifecycle_end(c, namesake, NULL);
    else if (namesake)
        placement.name = "";
    settings.network = NULL;
    settings.n_grants = 0;
    placement.settings = &settings;
    record.placement = &placement;
    record.owner = UNKNOWN_OWNER;
    record.created_us = new_created_us(c);
    return sandbox_add(c, &record);
}

static void adopt(core *c, struct node *node, const PbHeld *held, struct sandbox *sandbox,
                  const char *digest)
{
    PbRest rest = PB_INIT(Rest);

    rest.state = rest_of(sandbox).state;
    rest_load(c, sandbox, rest.state ? &rest : NULL);
    sandbox->state = held->state;
    sandbox->let_go = false;
    sandbox->final_us = 0;
    sandbox_assign(c, sandbox, node, digest, held->epoch);
    sandbox_schedule(c, sandbox);
    lifecycle_write(c, sandbox);
    storing_consider(c, sandbox);
    forget_when_stored(c, FORGET_SANDBOX, sandbox->id);
    note(c, "adopted sandbox %s on node %s, where the backup did not have it", sandbox->id,
         node->name);
    g_hash_table_remove(node->strays, sandbox->id);
}

void strays_answered(core *c, const struct event *answer)
{
    g_autofree struct recall *self = NULL;

    if (!g_hash_table_steal_extended(c->recalls, &answer->id, (void **)&self, NULL) ||
        answer->error)
        return;
    g_autoptr(PbPlacement) placement = pb_unpack(PB_TYPE(Placement), answer->body, NULL);
    const PbHeld *held = g_hash_table_lookup(self->node->strays, self->id);

    if (!placement || !held || g_hash_table_contains(c->sandboxes, self->id) ||
        !is_adoptable(c, self->node, held, placement))
        return;
    self->node->adopted_bytes += g_bytes_get_size(answer->body);
    if (self->node->adopted_bytes <= NODE_BYTES_MAX)
        adopt(c, self->node, held, make_record(c, *placement), placement->template_digest);
}

/* No leader places such a sandbox again, and a claim to it would gain its grants' secrets. */
static bool was_over_in_backup(const core *c, const struct sandbox *sandbox)
{
    return sandbox_is_final(sandbox) && sandbox->final_us < c->cluster->restored_us;
}

/* NULL unless the node has a later placement of it. All else comes from the record. */
static const PbHeld *claim_of(const core *c, const struct node *node, const struct sandbox *sandbox)
{
    const PbHeld *held = g_hash_table_lookup(node->strays, sandbox->id);

    if (!held || held->epoch <= sandbox->epoch || sandbox->change || sandbox->move ||
        was_over_in_backup(c, sandbox) || sandbox->state == PB_SANDBOX_STATE_EXPIRED ||
        sandbox->kind == PB_SANDBOX_KIND_EPHEMERAL)
        return NULL;
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);

    return !settings->n_volumes && is_plausible(c, node, held, sandbox->tenant) ? held : NULL;
}

bool strays_follow(core *c, struct sandbox *sandbox)
{
    const PbHeld *latest = NULL;
    struct node *holder = NULL;

    for (unsigned i = 0; c->cluster->restore_held && i < c->node_list->len; i++) {
        const PbHeld *held = claim_of(c, c->node_list->pdata[i], sandbox);

        if (held && (!latest || held->epoch > latest->epoch)) {
            latest = held;
            holder = c->node_list->pdata[i];
        }
    }
    if (!latest)
        return false;
    g_autofree char *digest = g_strdup(sandbox->digest);

    adopt(c, holder, latest, sandbox, digest);
    egress_resend_one(c, sandbox, NULL);
    return true;
}

/* A pause that its node has vouched for since the restore was never resumed elsewhere. */
static bool runs_nowhere(const struct sandbox *sandbox)
{
    return sandbox_is_final(sandbox) || (sandbox_is_parked(sandbox) && sandbox->rest->behind);
}

static void follow_if_free(core *c, void *arg)
{
    g_autofree char *id = arg;
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, id);

    if (sandbox && runs_nowhere(sandbox))
        strays_follow(c, sandbox);
}

bool stray_spare(core *c, struct node *node, const PbHeld *held)
{
    const struct sandbox *recorded = g_hash_table_lookup(c->sandboxes, held->id);

    if (!c->cluster->restore_held || !node->record->fencing ||
        (recorded && recorded->epoch > held->epoch))
        return false;
    keep(node, held);
    /* Its loss may be on its way to the store. */
    if (recorded)
        write_record(c, NULL, NULL, (struct write){ follow_if_free, g_strdup(held->id), g_free });
    /* Later, it might be one that has been destroyed since the restore. */
    else if (node->record->restored && is_sandbox_id(held->id))
        recall(c, node, held->id);
    return true;
}

static bool check_undisputed(const core *c, const struct node *node, GError **err)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, node->strays);
    for (const char *id; g_hash_table_iter_next(&each, (void **)&id, NULL);) {
        const struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, id);

        if (sandbox && !runs_nowhere(sandbox) && sandbox->node->record->restored &&
            claim_of(c, node, sandbox))
            return fail(err, CODE_FAILED_PRECONDITION,
                        "node %s says that sandbox %s moved to it from node %s, which has not "
                        "connected since the restore; start that node, or if it is gone, run "
                        "`paddock node remove %s --force`",
                        node->name, id, sandbox->node->name, sandbox->node->name);
    }
    return true;
}

bool strays_check_settled(const core *c, GError **err)
{
    for (unsigned i = 0; i < c->node_list->len; i++)
        if (!check_undisputed(c, c->node_list->pdata[i], err))
            return false;
    return !g_hash_table_size(c->recalls) ||
           fail(err, CODE_UNAVAILABLE, "sandboxes are still being adopted; try again");
}

void strays_release(core *c)
{
    for (unsigned i = 0; i < c->node_list->len; i++) {
        struct node *node = c->node_list->pdata[i];

        if (node->link && strays_count(node))
            link_dismiss(c, node->link);
        else if (node->link)
            removal_check_fences(c, node);
    }
}
