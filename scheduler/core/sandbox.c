#include "scheduler/core/sandbox.h"

#include "scheduler/core/settings.h"

static int by_age(const void *a, const void *b)
{
    const struct sandbox *first = a, *second = b;

    if (first->created_us != second->created_us)
        return first->created_us < second->created_us ? -1 : 1;
    return strcmp(first->id, second->id);
}

struct tenant *tenant_get(core *c, const char *name)
{
    struct tenant *tenant = g_hash_table_lookup(c->tenants, name);

    if (!tenant) {
        tenant = g_new(struct tenant, 1);
        *tenant = (struct tenant){ g_strdup(name), g_hash_table_new(g_str_hash, g_str_equal),
                                   g_tree_new(by_age) };
        g_hash_table_insert(c->tenants, tenant->name, tenant);
    }
    return tenant;
}

void tenant_free(void *tenant)
{
    struct tenant *self = tenant;

    g_hash_table_unref(self->by_affinity);
    g_tree_unref(self->by_age);
    g_free(self->name);
    g_free(self);
}

static PbSandboxKind kind_of(const PbSandboxRecord *record)
{
    if (record->placement->ephemeral)
        return PB_SANDBOX_KIND_EPHEMERAL;
    return *record->affinity ? PB_SANDBOX_KIND_SESSION : PB_SANDBOX_KIND_PERSISTENT;
}

struct sandbox *sandbox_add(core *c, const PbSandboxRecord *record)
{
    const PbPlacement *placement = record->placement;
    const char *affinity = *placement->name ? placement->name : record->affinity;
    struct sandbox *self = g_new(struct sandbox, 1);

    *self = (struct sandbox){ .tenant = tenant_get(c, placement->tenant),
                              .affinity = *affinity ? g_strdup(affinity) : NULL,
                              .key_id = g_ref_string_new_intern(record->key_id),
                              .created_us = record->created_us,
                              .kind = kind_of(record),
                              .settings = pb_pack(placement->settings),
                              .size = settings_size(placement->settings),
                              .on_node.data = self,
                              .state = PB_SANDBOX_STATE_STARTING };
    g_strlcpy(self->id, placement->id, sizeof self->id);
    c->last_created_us = MAX(c->last_created_us, self->created_us);
    g_hash_table_insert(c->sandboxes, self->id, self);
    g_tree_insert(self->tenant->by_age, self, self);
    if (self->affinity)
        g_hash_table_replace(self->tenant->by_affinity, self->affinity, self);
    return self;
}

void sandbox_reserve(struct sandbox *self, bool reserved)
{
    int64_t change = reserved - self->reserved;

    self->reserved = reserved;
    self->node->cpu_millis += change * self->size.cpu_millis;
    self->node->memory_mib += change * self->size.memory_mib;
    self->node->count += change;
}

static void unassign(struct sandbox *self)
{
    if (!self->node)
        return;
    sandbox_reserve(self, false);
    g_queue_unlink(&self->node->sandboxes, &self->on_node);
    g_ref_string_release(self->store_id);
    g_ref_string_release(self->digest);
}

void sandbox_assign(struct sandbox *self, struct node *node, const char *store_id,
                    const char *digest, uint64_t epoch)
{
    unassign(self);
    self->node = node;
    self->store_id = g_ref_string_new_intern(store_id);
    self->digest = g_ref_string_new_intern(digest);
    self->epoch = epoch;
    g_queue_push_tail_link(&node->sandboxes, &self->on_node);
    sandbox_reserve(self, true);
}

void sandbox_free(void *sandbox)
{
    struct sandbox *self = sandbox;

    unassign(self);
    g_free(self->affinity);
    g_ref_string_release(self->key_id);
    g_bytes_unref(self->settings);
    g_free(self);
}

void sandbox_delete(core *c, struct sandbox *self)
{
    if (self->affinity)
        g_hash_table_remove(self->tenant->by_affinity, self->affinity);
    g_tree_remove(self->tenant->by_age, self);
    g_hash_table_remove(c->sandboxes, self->id);
}

struct sandbox *sandbox_find(const core *c, const struct tenant *tenant, const char *target)
{
    struct sandbox *found =
        g_hash_table_lookup(is_sandbox_id(target) ? c->sandboxes : tenant->by_affinity, target);

    return found && found->tenant == tenant ? found : NULL;
}

const char *sandbox_name(const struct sandbox *self)
{
    return self->affinity && self->kind == PB_SANDBOX_KIND_PERSISTENT ? self->affinity : "";
}

const char *sandbox_label(const struct sandbox *self)
{
    return *sandbox_name(self) ? self->affinity : self->id;
}

PbSettings *sandbox_settings(const struct sandbox *self)
{
    return pb_unpack(PB_TYPE(Settings), self->settings, NULL);
}

PbPlacement sandbox_placement(const struct sandbox *self, PbSettings *settings)
{
    PbPlacement placement = PB_INIT(Placement);

    placement.id = (char *)self->id;
    placement.epoch = self->epoch;
    placement.tenant = self->tenant->name;
    placement.name = (char *)sandbox_name(self);
    placement.ephemeral = self->kind == PB_SANDBOX_KIND_EPHEMERAL;
    placement.settings = settings;
    placement.template_digest = self->digest;
    return placement;
}

void sandbox_describe(const struct sandbox *self, sandbox_view *view)
{
    bool known = self->node->link || self->state == PB_SANDBOX_STATE_LOST;

    *view = (sandbox_view){ PB_INIT(Sandbox), PB_INIT(Timestamp) };
    view->created_at.seconds = self->created_us / G_USEC_PER_SEC;
    view->created_at.nanos = (int32_t)(self->created_us % G_USEC_PER_SEC * 1000);
    view->message.id = (char *)self->id;
    view->message.name = (char *)sandbox_name(self);
    view->message.kind = self->kind;
    view->message.state = known ? self->state : PB_SANDBOX_STATE_UNREACHABLE;
    view->message.settings = sandbox_settings(self);
    view->message.template_digest = self->digest;
    view->message.node = self->node->name;
    view->message.created_at = &view->created_at;
}

void sandbox_view_clear(sandbox_view *view)
{
    pb_free(view->message.settings);
}
