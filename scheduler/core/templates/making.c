#include "scheduler/core/templates/making.h"

#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/nodes/fit.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/templates/catalog.h"
#include "scheduler/core/templates/registries.h"

/* A node gives up before this. */
#define MAKE_TIMEOUT_MS ((int64_t)65 * 60 * 1000)
#define ATTEMPTS_MAX 3
#define NODE_AWAITED_MS 30000
/* For a follower that is between two calls. */
#define ENDED_KEPT_MS 30000
#define AT_ONCE_ON_A_NODE 4
#define AT_ONCE_FOR_A_TENANT 3
#define UNDER_WAY_MAX 2000
#define PROGRESS_BYTES_MAX 256
#define ID_BYTES 10

struct makings {
    GHashTable *by_id;
    GHashTable *by_slot; /* those under way */
    GQueue queued, running, ended;
};

static void making_free(void *making)
{
    struct making *self = making;
    char *texts[] = { self->id,     self->slot,  self->tenant, self->name,
                      self->source, self->owner, self->asker,  self->progress };

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    pb_free(self->order);
    pb_free(self->made);
    g_clear_error(&self->failure);
    g_queue_clear_full(&self->creators, call_unref);
    g_queue_clear_full(&self->followers, call_unref);
    g_free(self);
}

struct makings *makings_new(void)
{
    struct makings *self = g_new0(struct makings, 1);

    self->by_id = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, making_free);
    self->by_slot = g_hash_table_new(g_str_hash, g_str_equal);
    return self;
}

void makings_free(struct makings *self)
{
    g_queue_clear(&self->queued);
    g_queue_clear(&self->running);
    g_queue_clear(&self->ended);
    g_hash_table_unref(self->by_slot);
    g_hash_table_unref(self->by_id);
    g_free(self);
}

/* A tenant that is made again under the same name shares nothing with the one before. */
static char *slot_of(const core *c, const char *tenant, const char *name)
{
    const struct tenant *found = g_hash_table_lookup(c->tenants, tenant);

    return g_strdup_printf("%s/%" G_GINT64_FORMAT "/%s", tenant,
                           found ? found->record->created_us : 0, name);
}

struct making *making_of(const core *c, const char *tenant, const char *name)
{
    g_autofree char *slot = slot_of(c, tenant, name);

    return g_hash_table_lookup(c->makings->by_slot, slot);
}

struct making *making_by_id(const core *c, const char *id)
{
    return g_hash_table_lookup(c->makings->by_id, id);
}

GPtrArray *makings_of(const core *c, const char *tenant)
{
    g_autofree char *prefix = slot_of(c, tenant, "");
    GPtrArray *found = g_ptr_array_new();
    GHashTableIter each;

    g_hash_table_iter_init(&each, c->makings->by_slot);
    for (struct making *one; g_hash_table_iter_next(&each, NULL, (void **)&one);)
        if (g_str_has_prefix(one->slot, prefix))
            g_ptr_array_add(found, one);
    return found;
}

bool making_await(GQueue *list, call *from)
{
    /* Callers who give up and come back would otherwise pile up through a long build. */
    while (list->head && ((const call *)list->head->data)->answered)
        call_unref(g_queue_pop_head(list));
    return call_wait(list, from);
}

struct node *maker_choose(const core *c, const char *tenant, const char *key, const char *recipe)
{
    const char *dedication = g_hash_table_contains(c->dedications, tenant) ? tenant : "";
    uint32_t seed = g_str_hash(key);
    struct node *best = NULL;
    uint64_t best_score = 0;

    for (unsigned i = 0; i < c->node_list->len; i++) {
        struct node *node = c->node_list->pdata[i];
        uint32_t mixed = (seed ^ g_str_hash(node->name) * 0x9E3779B1U) * 0x85EBCA6BU;

        if (!node->link || node->record->removed || node->record->cordoned ||
            !g_str_equal(node->record->dedicated_to, dedication))
            continue;
        /* One that has built the recipe before need not do so again. */
        uint64_t score = (uint64_t)(1 + (digest_on(node, recipe) != NULL)) << 32 | mixed;
        if (score > best_score) {
            best = node;
            best_score = score;
        }
    }
    return best;
}

bool fail_no_maker(GError **err)
{
    return fail(err, CODE_UNAVAILABLE,
                "no node that this tenant may use is connected and uncordoned; try again, and if "
                "this lasts, see `paddock node list`");
}

static void say(core *c, struct making *self, const char *progress)
{
    if (g_strcmp0(progress, self->progress) == 0)
        return;
    g_free(self->progress);
    self->progress = g_utf8_make_valid(progress, (gssize)strnlen(progress, PROGRESS_BYTES_MAX));
    calls_resume(c, &self->followers);
}

/* It is in no queue. Takes the failure, which is NULL if it was made. */
static void end(core *c, struct making *self, GError *failure)
{
    g_prefix_error(&failure, "template %s: ", self->name);
    self->failure = failure;
    self->since_ms = c->now_ms;
    g_hash_table_remove(c->makings->by_slot, self->slot);
    g_queue_push_tail(&c->makings->ended, self);
    if (failure)
        calls_fail(c, &self->creators, failure);
    calls_resume(c, &self->creators);
    calls_resume(c, &self->followers);
}

static bool check_asker(const core *c, const struct making *self, GError **err)
{
    const struct tenant *asker = g_hash_table_lookup(c->tenants, self->asker);

    return (asker && asker->record->created_us == self->asker_created_us &&
            !asker->record->deleting) ||
           fail(err, CODE_ABORTED, "the tenant that asked for it has been deleted; try again");
}

static bool send_order(core *c, struct making *self, GError **err)
{
    g_autoptr(PbMakeOrder) order = pb_copy(self->order);

    if (!check_asker(c, self, err) ||
        (*order->image && !registry_equip(c, self->asker, order, err)))
        return false;
    order->keys = saved_keys(c, g_hash_table_lookup(c->tenants, self->tenant));
    self->attempts++;
    self->link = self->node->link->id;
    self->call = ask_node(c, self->node, METHOD_MAKE_TEMPLATE, order, self->id, MAKE_TIMEOUT_MS);
    g_queue_push_tail(&c->makings->running, self);
    note(c, "making a template for %s on node %s", self->asker, self->node->name);
    return true;
}

static bool has_turn(const core *c, const struct making *self)
{
    unsigned all = 0, own = 0;

    for (const GList *each = c->makings->running.head; each; each = each->next) {
        const struct making *other = each->data;

        all += other->node == self->node;
        own += other->node == self->node && g_str_equal(other->asker, self->asker);
    }
    return all < AT_ONCE_ON_A_NODE && own < AT_ONCE_FOR_A_TENANT;
}

/* False if it is still to wait. */
static bool try_start(core *c, struct making *self)
{
    bool pinned = *self->order->archive;
    GError *error = NULL;

    if (!pinned && !(self->node && self->node->link) && !fleet_is_gathering(c))
        self->node = maker_choose(c, self->asker, self->order->key, self->order->recipe);
    bool linked = self->node && self->node->link;

    if (linked)
        self->since_ms = c->now_ms;
    if (linked ? !has_turn(c, self) : c->now_ms - self->since_ms < NODE_AWAITED_MS) {
        say(c, self, linked ? "waiting for its turn" : "waiting for a node");
        return false;
    }
    if (linked && send_order(c, self, &error))
        return true;
    if (!linked && pinned)
        fail(&error, CODE_UNAVAILABLE, "the node that had the archive is gone; upload it again");
    else if (!linked)
        fail_no_maker(&error);
    end(c, self, error);
    return true;
}

static void start_queued(core *c)
{
    for (GList *each = c->makings->queued.head, *next; each; each = next) {
        next = each->next;
        if (try_start(c, each->data))
            g_queue_delete_link(&c->makings->queued, each);
    }
}

bool making_check(const core *c, const struct making_plan *plan, GError **err)
{
    uint32_t most = template_rules(c)->templates_per_tenant;
    g_autoptr(GPtrArray) held = documents_list(c, plan->tenant, PB_DOCUMENT_TEMPLATE, "", most);
    g_autoptr(GPtrArray) coming = makings_of(c, plan->tenant);

    if (!check_store(c, err))
        return false;
    if (making_of(c, plan->tenant, plan->name))
        return fail(err, CODE_ABORTED,
                    "template %s is being made already; try again when that is done", plan->name);
    if (coming->len >= UNDER_WAY_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "%d of this tenant's imports are under way; wait for some to end",
                    UNDER_WAY_MAX);
    return !*plan->tenant || held->len + coming->len < most ||
           document_find(c, plan->tenant, PB_DOCUMENT_TEMPLATE, plan->name) ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "this tenant has its limit of %u templates; delete some with `paddock template "
                "delete`, or ask an operator to raise it",
                most);
}

static PbMakeOrder *order_of(const core *c, const struct making_plan *plan)
{
    g_autofree char *tenant = slot_of(c, plan->tenant, "");
    PbMakeOrder order = PB_INIT(MakeOrder);

    order.key = (char *)plan->name;
    order.recipe = (char *)(plan->recipe ?: "");
    order.image = (char *)(plan->image ?: "");
    order.archive = (char *)(plan->archive ?: "");
    order.anew = plan->anew;
    order.tenant = *plan->tenant ? tenant : "";
    g_autoptr(GBytes) packed = pb_pack(&order);
    g_autofree char *key = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, packed);

    order.key = plan->archive ? order.archive : key;
    return pb_copy(&order);
}

struct making *making_begin(core *c, const call *from, const struct making_plan *plan, GError **err)
{
    g_autofree char *slot = slot_of(c, plan->tenant, plan->name);
    g_autoptr(PbMakeOrder) order = order_of(c, plan);
    struct making *self = g_hash_table_lookup(c->makings->by_slot, slot);

    if (self && g_str_equal(self->order->key, order->key))
        return self;
    if (!making_check(c, plan, err))
        return NULL;
    self = g_new(struct making, 1);
    *self = (struct making){
        .id = new_id(c, "mk-", ID_BYTES),
        .slot = g_steal_pointer(&slot),
        .tenant = g_strdup(plan->tenant),
        .name = g_strdup(plan->name),
        .source = g_strdup(plan->image ?: (plan->recipe ? SOURCE_RECIPE : SOURCE_ARCHIVE)),
        .owner = g_strdup(*plan->tenant ? from->key->name : ""),
        .asker = g_strdup(from->tenant->name),
        .asker_created_us = from->tenant->record->created_us,
        .order = g_steal_pointer(&order),
        .node = plan->node,
        .since_ms = c->now_ms,
        .progress = g_strdup(plan->recipe ? "building it" : "importing it"),
    };
    g_hash_table_insert(c->makings->by_id, self->id, self);
    g_hash_table_insert(c->makings->by_slot, self->slot, self);
    if (!try_start(c, self))
        g_queue_push_tail(&c->makings->queued, self);
    if (!self->failure)
        return self;
    fail_with(err, self->failure);
    return NULL;
}

static bool learn_content(core *c, const PbTemplateInfo *made, GError **err)
{
    size_t digits = made ? strspn(made->digest, "0123456789abcdef") : 0;

    if (!digits || made->digest[digits])
        return fail(err, CODE_INTERNAL, "the node gave no digest for it");
    if (!template_stored(c, made->digest))
        store_document(c, DOCUMENT(EVERYONE, made->digest, CONTENT, content, made));
    return true;
}

static bool give_name(core *c, struct making *self, GBytes *reply, GError **err)
{
    g_autoptr(PbTemplateInfo) made = pb_unpack(PB_TYPE(TemplateInfo), reply, NULL);
    PbTemplateRecord record = PB_INIT(TemplateRecord);
    const PbDocument *document = DOCUMENT(self->tenant, self->name, TEMPLATE, template_, &record);

    if (!learn_content(c, made, err) || (*self->tenant && !check_asker(c, self, err)))
        return false;
    record.digest = made->digest;
    record.source = self->source;
    record.owner = self->owner;
    record.created_us = c->wall_us;
    store_document(c, document);
    self->made = template_describe(c, document);
    return true;
}

static void conclude(core *c, struct making *self, const struct event *answer)
{
    bool cut_off = !self->node->link || self->node->link->id != self->link;
    GError *error = NULL;

    /* ABORTED is a node's word that a sweep took a layer from under it. */
    if (answer->error && (cut_off || error_code(answer->error) == CODE_ABORTED) &&
        self->attempts < ATTEMPTS_MAX) {
        self->since_ms = c->now_ms;
        say(c, self, "it was interrupted; trying again");
        g_queue_push_head(&c->makings->queued, self);
        return;
    }
    if (answer->error && cut_off)
        fail(&error, CODE_UNAVAILABLE,
             "%d times its node went away, and the last was %s; see that node's log, and try again",
             ATTEMPTS_MAX, self->node->name);
    else if (answer->error)
        fail_with(&error, answer->error);
    else
        give_name(c, self, answer->body, &error);
    end(c, self, error);
}

void making_answered(core *c, const struct event *answer)
{
    for (GList *each = c->makings->running.head; each; each = each->next) {
        struct making *self = each->data;

        if (self->call != answer->id)
            continue;
        self->call = 0;
        g_queue_delete_link(&c->makings->running, each);
        conclude(c, self, answer);
        start_queued(c);
        return;
    }
}

bool handle_report_making(core *c, call *from, const PbMakeNews *request, GError **err)
{
    for (const GList *each = c->makings->running.head; each; each = each->next) {
        struct making *self = each->data;

        if (*request->progress && self->link == from->link &&
            g_str_equal(self->order->key, request->key))
            say(c, self, request->progress);
    }
    if (!request->made)
        return call_reply(c, from, NULL);
    return check_store(c, err) && learn_content(c, request->made, err) &&
           reply_when_stored(c, from, NULL);
}

void makings_tick(core *c)
{
    struct making *oldest;

    start_queued(c);
    while ((oldest = g_queue_peek_head(&c->makings->ended)) &&
           c->now_ms - oldest->since_ms >= ENDED_KEPT_MS) {
        g_queue_pop_head(&c->makings->ended);
        g_hash_table_remove(c->makings->by_id, oldest->id);
    }
}
