#include "scheduler/core/sandboxes/sandbox.h"

#include "common/base/process_id.h"
#include "scheduler/core/name.h"
#include "scheduler/core/nodes/placement.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/sandboxes/change.h"
#include "scheduler/core/sandboxes/companions.h"
#include "scheduler/core/sandboxes/events.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/sandboxes/storing.h"
#include "scheduler/core/tenants/tenant.h"
#include "scheduler/core/tenants/usage.h"

#define FINAL_KEPT_US (30 * G_TIME_SPAN_DAY)
/* Of a record, beside its settings and labels. */
#define RECORD_BYTES 256

int sandbox_by_age(const void *a, const void *b)
{
    const struct sandbox *first = a, *second = b;

    if (first->created_us != second->created_us)
        return first->created_us < second->created_us ? -1 : 1;
    return strcmp(first->id, second->id);
}

int sandbox_by_due(const void *a, const void *b)
{
    const struct sandbox *first = a, *second = b;

    if (first->due_us != second->due_us)
        return first->due_us < second->due_us ? -1 : 1;
    return strcmp(first->id, second->id);
}

int sandbox_by_worth(const void *a, const void *b)
{
    int named = (*sandbox_name(a) != 0) - (*sandbox_name(b) != 0);

    return named ? named : sandbox_by_due(a, b);
}

static unsigned tag_hash(const void *id)
{
    char tag[SANDBOX_TAG_SIZE];

    g_strlcpy(tag, id, sizeof tag);
    return g_str_hash(tag);
}

static gboolean tag_equal(const void *a, const void *b)
{
    return strncmp(a, b, SANDBOX_TAG_SIZE - 1) == 0;
}

GHashTable *sandbox_tags_new(void)
{
    return g_hash_table_new(tag_hash, tag_equal);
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

    *self = (struct sandbox){
        .token = record->token,
        .request_hash = record->request_hash,
        .tenant = tenant_get(c, placement->tenant),
        .affinity = *affinity ? g_strdup(affinity) : NULL,
        .owner = g_ref_string_new_intern(record->owner),
        .created_us = record->created_us,
        .kind = kind_of(record),
        .settings = pb_pack(placement->settings),
        .networked = placement->settings->network || placement->settings->n_grants ||
                     *placement->settings->policy,
        .size = settings_size(placement->settings),
        .labels = map_sorted(MAP_OF(record, labels)),
        .idle_timeout_seconds = placement->idle_timeout_seconds,
        .max_lifetime_seconds = record->max_lifetime_seconds,
        .final_us = record->final_us,
        .on_node.data = self,
        .state = record->final_state ? record->final_state : PB_SANDBOX_STATE_STARTING,
        .let_go = record->final_state != 0,
    };
    g_strlcpy(self->id, placement->id, sizeof self->id);
    c->last_created_us = MAX(c->last_created_us, self->created_us);
    g_hash_table_insert(c->sandboxes, self->id, self);
    if (self->kind != PB_SANDBOX_KIND_EPHEMERAL)
        g_hash_table_replace(c->by_tag, self->id, self);
    g_tree_insert(self->tenant->by_age, self, self);
    if (self->affinity)
        g_hash_table_replace(self->tenant->by_affinity, self->affinity, self);
    if (self->token)
        g_hash_table_add(self->tenant->by_token, self);
    rest_load(c, self, record->rest);
    lease_load(c, self, record->lease);
    companion_load(c, self, record->companion);
    sandbox_schedule(c, self);
    storing_consider(c, self);
    return self;
}

static void count_room(struct amount *used, struct size size, int placed, int awake)
{
    used->sandboxes += placed;
    used->disk_mib += (int64_t)placed * size.disk_mib;
    used->cpu_millis += (int64_t)awake * size.cpu_millis;
    used->memory_mib += (int64_t)awake * size.memory_mib;
}

static void count_as(core *c, struct sandbox *self, struct counted now)
{
    int placed = now.placed - self->counted.placed, awake = now.awake - self->counted.awake;
    int charged = now.charged - self->counted.charged;

    if (placed || awake) {
        count_room(&self->node->used, self->size, placed, awake);
        count_room(&c->used, self->size, placed, awake);
        placement_note(c, self->node);
    }
    amount_add(&self->tenant->holdings, self->size, charged);
    if (now.running != self->counted.running)
        usage_run(c, self->tenant, self->size, now.running ? 1 : -1);
    if (placed < 0 || awake < 0 || charged < 0)
        c->queue.stirred = true;
    self->counted = now;
}

void sandbox_account(core *c, struct sandbox *self)
{
    bool placed = !self->let_go && !sandbox_is_parked(self);

    count_as(c, self,
             (struct counted){
                 .placed = placed,
                 .awake = placed && self->state != PB_SANDBOX_STATE_STOPPED &&
                          self->state != PB_SANDBOX_STATE_PAUSED,
                 .charged = !sandbox_is_final(self) && (!self->let_go || !sandbox_is_ending(self)),
                 .running = placed && sandbox_state(self) == PB_SANDBOX_STATE_RUNNING,
             });
}

void sandbox_learn_state(core *c, struct sandbox *self, PbSandboxState state)
{
    if (self->state == state || sandbox_is_parked(self))
        return;
    self->state = state;
    sandbox_account(c, self);
    if (!self->change)
        events_add(c, self, PB_EVENT_TYPE_STATE_CHANGED);
}

static int64_t lifetime_ends_us(const struct sandbox *self)
{
    int64_t lifetime_us = (int64_t)self->max_lifetime_seconds * G_USEC_PER_SEC;

    return lifetime_us ? self->created_us + lifetime_us : 0;
}

/* 0 is never. */
static int64_t sooner(int64_t a_us, int64_t b_us)
{
    return a_us && b_us ? MIN(a_us, b_us) : MAX(a_us, b_us);
}

int64_t sandbox_expires_us(const struct sandbox *self)
{
    return sooner(lifetime_ends_us(self), rest_expires_us(self));
}

static size_t weight_of(const struct sandbox *self)
{
    size_t bytes = RECORD_BYTES + g_bytes_get_size(self->settings);

    for (size_t i = 0; i < self->labels->count; i++)
        bytes += strlen(self->labels->entries[i]->key) + strlen(self->labels->entries[i]->value);
    return bytes;
}

static void set_due(core *c, struct sandbox *self, int64_t due_us)
{
    struct tenant *tenant = self->tenant;

    if (self->due_us)
        g_tree_remove(c->due, self);
    if (self->due_us && g_tree_remove(tenant->expired, self))
        tenant->expired_bytes -= weight_of(self);
    self->due_us = due_us;
    if (due_us)
        g_tree_insert(c->due, self, self);
    if (due_us && self->state == PB_SANDBOX_STATE_EXPIRED) {
        g_tree_insert(tenant->expired, self, self);
        tenant->expired_bytes += weight_of(self);
    }
}

void sandbox_schedule(core *c, struct sandbox *self)
{
    if (sandbox_is_ending(self))
        set_due(c, self, 0);
    else
        set_due(c, self,
                sandbox_is_final(self) ? self->final_us + FINAL_KEPT_US
                                       : sooner(sandbox_expires_us(self), lease_due_us(self)));
}

static void unassign(core *c, struct sandbox *self)
{
    if (!self->node)
        return;
    count_as(c, self, (struct counted){ 0 });
    g_queue_unlink(&self->node->sandboxes, &self->on_node);
    g_clear_pointer(&self->digest, g_ref_string_release);
}

void sandbox_assign(core *c, struct sandbox *self, struct node *node, const char *digest,
                    uint64_t epoch)
{
    unassign(c, self);
    self->node = node;
    self->digest = g_ref_string_new_intern(digest);
    self->epoch = epoch;
    g_queue_push_tail_link(&node->sandboxes, &self->on_node);
    sandbox_account(c, self);
}

void sandbox_free(void *sandbox)
{
    struct sandbox *self = sandbox;

    g_free(self->affinity);
    g_clear_pointer(&self->digest, g_ref_string_release);
    g_ref_string_release(self->owner);
    g_bytes_unref(self->settings);
    map_unref(self->labels);
    pb_free(self->rest);
    pb_free(self->lease);
    pb_free(self->companion);
    g_free(self);
}

/* A successor may have taken the key already. */
static void unindex(GHashTable *index, const void *key, const struct sandbox *self)
{
    if (key && g_hash_table_lookup(index, key) == self)
        g_hash_table_remove(index, key);
}

void sandbox_delete(core *c, struct sandbox *self)
{
    unassign(c, self);
    set_due(c, self, 0);
    rest_load(c, self, NULL);
    lease_load(c, self, NULL);
    companion_load(c, self, NULL);
    unindex(c->by_tag, self->id, self);
    unindex(self->tenant->by_affinity, self->affinity, self);
    unindex(self->tenant->by_token, &self->token, self);
    g_tree_remove(self->tenant->by_age, self);
    g_hash_table_remove(c->sandboxes, self->id);
}

bool sandbox_is_final(const struct sandbox *self)
{
    return self->state == PB_SANDBOX_STATE_LOST || self->state == PB_SANDBOX_STATE_EXPIRED;
}

bool sandbox_is_ending(const struct sandbox *self)
{
    return self->change && self->change->ending;
}

bool sandbox_awaits_node(const core *c, const struct sandbox *self)
{
    return sandbox_state(self) == PB_SANDBOX_STATE_UNREACHABLE && fleet_is_gathering(c);
}

bool key_sees(const PbKeyRecord *key, const char *owner)
{
    return key->role != PB_ROLE_MEMBER || g_str_equal(key->name, owner);
}

struct sandbox *sandbox_find(const core *c, const call *from, const char *target)
{
    struct sandbox *found = g_hash_table_lookup(
        is_sandbox_id(target) ? c->sandboxes : from->tenant->by_affinity, target);

    return found && found->tenant == from->tenant && key_sees(from->key, found->owner) ? found
                                                                                       : NULL;
}

bool fail_absent(const char *target, GError **err)
{
    return fail(err, CODE_NOT_FOUND,
                "there is no sandbox %s; `paddock list` shows those that exist", target);
}

struct sandbox *sandbox_require(const core *c, const call *from, const char *target, GError **err)
{
    if (!target_check(target, err))
        return NULL;
    struct sandbox *sandbox = sandbox_find(c, from, target);
    if (!sandbox)
        fail_absent(target, err);
    return sandbox;
}

bool fail_final(const struct sandbox *self, GError **err)
{
    g_autofree char *cause =
        self->state == PB_SANDBOX_STATE_LOST
            ? g_strdup_printf("is lost, because node %s or its disk there is gone",
                              self->node->name)
        : !self->max_lifetime_seconds || self->final_us < lifetime_ends_us(self)
            ? g_strdup("has expired, as it was paused for longer than its tenant keeps paused "
                       "sandboxes, and its files are deleted")
            : g_strdup_printf("has expired, at its maximum lifetime of %u s, and its files are "
                              "deleted",
                              self->max_lifetime_seconds);
    g_autofree char *remedy =
        self->kind == PB_SANDBOX_KIND_SESSION ? g_strdup("run the command again")
        : *sandbox_name(self) ? g_strdup_printf("run `paddock create --name %s`, or `paddock "
                                                "destroy %s`",
                                                self->affinity, self->id)
                              : g_strdup("create another");

    return fail(err, CODE_FAILED_PRECONDITION, "sandbox %s %s; to start afresh, %s",
                sandbox_label(self), cause, remedy);
}

bool fail_unreachable(const struct sandbox *self, GError **err)
{
    return fail(err, CODE_UNAVAILABLE,
                "sandbox %s is unreachable, because node %s is not connected; try again when the "
                "node is back",
                sandbox_label(self), self->node->name);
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

PbTimers sandbox_timers(const struct sandbox *self)
{
    return timers_of(self->idle_timeout_seconds, self->max_lifetime_seconds);
}

PbSandboxState sandbox_state(const struct sandbox *self)
{
    return self->node->link || sandbox_is_final(self) || sandbox_is_parked(self)
               ? self->state
               : PB_SANDBOX_STATE_UNREACHABLE;
}

PbPlacement sandbox_placement(const struct sandbox *self, PbSettings *settings)
{
    PbPlacement placement = PB_INIT(Placement);

    placement.id = (char *)self->id;
    placement.epoch = self->epoch;
    placement.tenant = self->tenant->name;
    placement.tenant_created_us = self->tenant->record->created_us;
    placement.name = (char *)sandbox_name(self);
    placement.ephemeral = self->kind == PB_SANDBOX_KIND_EPHEMERAL;
    placement.settings = settings;
    placement.template_digest = self->digest;
    placement.idle_timeout_seconds = self->idle_timeout_seconds;
    return placement;
}
