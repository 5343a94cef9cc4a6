/* Taking and ending writers' holds. */
#include "scheduler/core/volumes/holds.h"

#include "scheduler/core/sandboxes/placing.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/volumes/mounts.h"

/* How long a call waits for a writer that is over to be saved. */
#define SAVING_WAIT_MS 25000
#define ERRAND_MS 600000
#define RETRY_MS 5000
#define WRITERS_A_TICK 200

static void writer_free(void *arg)
{
    struct writer *self = arg;

    g_free(self->id);
    g_free(self->tenant);
    g_ptr_array_unref(self->names);
    g_free(self);
}

static void errand_free(void *arg)
{
    struct errand *self = arg;

    g_free(self->writer);
    g_clear_pointer(&self->caller, call_unref);
    g_free(self);
}

static void loan_free(void *arg)
{
    struct loan *self = arg;

    g_free(self->tenant);
    pb_free(self->state);
    g_free(self);
}

struct volumes *volumes_new(void)
{
    struct volumes *self = g_new0(struct volumes, 1);

    self->writers = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, writer_free);
    self->errands = g_hash_table_new_full(g_int64_hash, g_int64_equal, errand_free, NULL);
    self->loans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, loan_free);
    return self;
}

void volumes_free(struct volumes *self)
{
    g_hash_table_unref(self->writers);
    g_hash_table_unref(self->errands);
    g_hash_table_unref(self->loans);
    g_free(self);
}

static void index_hold(core *c, const char *id, const char *tenant, const char *name)
{
    struct writer *self = g_hash_table_lookup(c->volumes->writers, id);

    if (!self) {
        self = g_new(struct writer, 1);
        *self = (struct writer){ g_strdup(id), g_strdup(tenant),
                                 g_ptr_array_new_with_free_func(g_free), .link.data = self };
        g_hash_table_insert(c->volumes->writers, self->id, self);
        g_queue_push_tail_link(&c->volumes->round, &self->link);
    }
    g_ptr_array_add(self->names, g_strdup(name));
}

void volumes_resume(core *c)
{
    for (GTreeNode *each = g_tree_node_first(c->documents); each; each = g_tree_node_next(each)) {
        const PbDocument *document = g_tree_node_value(each);

        if (document->body_case == PB_DOCUMENT_VOLUME && document->volume->hold)
            index_hold(c, document->volume->hold->sandbox, document->tenant, document->name);
    }
}

const PbDocument *writer_volume(const core *c, const struct writer *self, unsigned index)
{
    const PbDocument *found =
        document_find(c, self->tenant, PB_DOCUMENT_VOLUME, self->names->pdata[index]);

    return found && found->volume->hold && g_str_equal(found->volume->hold->sandbox, self->id)
               ? found
               : NULL;
}

void volume_update(core *c, const PbDocument *volume, const PbVolumeHold *hold,
                   const PbSavedState *state)
{
    PbVolumeRecord record = *volume->volume;

    record.hold = (PbVolumeHold *)hold;
    record.state = (PbSavedState *)state;
    if (!pb_equal(&record, volume->volume))
        store_document(c, DOCUMENT(volume->tenant, volume->name, VOLUME, volume, &record));
}

void writer_release(core *c, struct writer *self)
{
    for (unsigned i = 0; i < self->names->len; i++) {
        const PbDocument *volume = writer_volume(c, self, i);

        if (volume)
            volume_update(c, volume, NULL, volume->volume->state);
    }
    g_queue_unlink(&c->volumes->round, &self->link);
    g_hash_table_remove(c->volumes->writers, self->id);
    calls_resume(c, &c->later);
}

void volumes_hold(core *c, const struct sandbox *sandbox, const PbSettings *settings)
{
    PbVolumeHold hold = PB_INIT(VolumeHold);

    hold.sandbox = (char *)sandbox->id;
    hold.label = (char *)sandbox_label(sandbox);
    hold.owner = sandbox->owner;
    for (size_t i = 0; i < settings->n_volumes; i++) {
        const char *name = settings->volumes[i]->name;
        const PbDocument *volume =
            document_find(c, sandbox->tenant->name, PB_DOCUMENT_VOLUME, name);

        if (!settings->volumes[i]->private_copy && volume && !volume->volume->hold) {
            volume_update(c, volume, &hold, volume->volume->state);
            index_hold(c, sandbox->id, sandbox->tenant->name, name);
        }
    }
}

struct sandbox *hold_sandbox(const core *c, const PbVolumeHold *hold)
{
    struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, hold->sandbox);

    return sandbox && !sandbox_is_final(sandbox) ? sandbox : NULL;
}

void errand_start(core *c, const struct node *node, enum method_id method, const void *request,
                  const char *writer, call *caller)
{
    struct errand *self = g_new(struct errand, 1);

    *self = (struct errand){ ask_node(c, node, method, request, caller ? caller->request_id : "",
                                      ERRAND_MS),
                             g_strdup(writer), caller ? call_ref(caller) : NULL };
    g_hash_table_add(c->volumes->errands, self);
}

/* A node answers a Remove only once it has committed what there was to commit. */
static void review(core *c, struct writer *self)
{
    const struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, self->id);

    if (sandbox && (sandbox->change || !sandbox_is_final(sandbox)))
        return;
    const PbDocument *volume = writer_volume(c, self, 0);
    const PbVolumeHold *hold = volume ? volume->volume->hold : NULL;
    const struct node *node = hold ? g_hash_table_lookup(c->nodes, hold->node) : NULL;
    PbRemoveRequest request = PB_INIT(RemoveRequest);

    if (!node || (sandbox && sandbox->state == PB_SANDBOX_STATE_LOST)) {
        writer_release(c, self);
    } else if (node->link && !self->removing && c->now_ms >= self->retry_ms) {
        request.id = self->id;
        request.epoch = UINT64_MAX;
        self->removing = true;
        errand_start(c, node, METHOD_REMOVE, &request, self->id, NULL);
    }
}

static gboolean is_over(void *key, void *loan, void *now_ms)
{
    return ((const struct loan *)loan)->until_ms <= *(const int64_t *)now_ms;
}

void volumes_tick(core *c)
{
    GQueue *round = &c->volumes->round;

    for (unsigned left = MIN(round->length, WRITERS_A_TICK); left; left--) {
        g_queue_push_tail_link(round, g_queue_pop_head_link(round));
        review(c, round->tail->data);
    }
    g_hash_table_foreach_remove(c->volumes->loans, is_over, &c->now_ms);
}

void volumes_answered(core *c, uint64_t call_id, const GError *error)
{
    const struct errand *errand = g_hash_table_lookup(c->volumes->errands, &call_id);

    if (!errand)
        return;
    struct writer *writer = g_hash_table_lookup(c->volumes->writers, errand->writer);

    if (errand->caller && error) {
        call_fail(c, errand->caller, error);
    } else if (errand->caller) {
        sync_finish(c, errand->caller);
    } else if (writer && error) {
        writer->removing = false;
        writer->retry_ms = c->now_ms + RETRY_MS;
    } else if (writer) {
        writer_release(c, writer);
    }
    g_hash_table_remove(c->volumes->errands, &call_id);
}

/* For each hold of its that is with that node. */
static void leave_node(core *c, const struct writer *self, const struct node *node, bool lost)
{
    for (unsigned i = 0; self && i < self->names->len; i++) {
        const PbDocument *volume = writer_volume(c, self, i);

        if (!volume || !g_str_equal(volume->volume->hold->node, node->name))
            continue;
        PbVolumeHold hold = *volume->volume->hold;
        hold.node = "";
        hold.lost = lost;
        volume_update(c, volume, &hold, volume->volume->state);
    }
}

void volumes_parked(core *c, const struct sandbox *sandbox)
{
    leave_node(c, g_hash_table_lookup(c->volumes->writers, sandbox->id), sandbox->node, false);
}

void volumes_node_lost(core *c, const struct node *node)
{
    for (const GList *each = c->volumes->round.head; each; each = each->next)
        leave_node(c, each->data, node, true);
}

static bool fail_held(const call *from, const PbDocument *volume, bool over, bool waited,
                      GError **err)
{
    const PbVolumeHold *hold = volume->volume->hold;
    const char *label = key_sees(from->key, hold->owner) ? hold->label : "of another key";
    /* As for room, so that a batch goes on waiting. */
    enum code code = waited ? CODE_RESOURCE_EXHAUSTED
                     : over ? CODE_UNAVAILABLE
                            : CODE_FAILED_PRECONDITION;

    if (over)
        return fail(err, code,
                    "volume %s is still held, because node %s has not yet saved what sandbox %s "
                    "wrote; try again, and if this lasts, check that node and the store",
                    volume->name, hold->node, label);
    if (from->method->id == METHOD_DELETE_VOLUME)
        return fail(err, code, "volume %s is held by sandbox %s; destroy that first", volume->name,
                    label);
    return fail(err, code,
                "volume %s is held by sandbox %s, and has one writer at a time; destroy that "
                "sandbox, use --wait, or take a copy with --volume %s:PATH:private",
                volume->name, label, volume->name);
}

bool volume_await(core *c, call *from, const char *name, bool sharing, int64_t until_ms,
                  bool *ready, GError **err)
{
    const PbDocument *volume = volume_find(c, from, name);

    if (volume && volume->volume->hold && !c->stall) {
        review(c, g_hash_table_lookup(c->volumes->writers, volume->volume->hold->sandbox));
        volume = volume_find(c, from, name);
    }
    if (!volume)
        return fail_no_volume(name, err);
    const PbVolumeHold *hold = volume->volume->hold;
    if ((*ready = !hold))
        return true;
    const struct writer *writer = g_hash_table_lookup(c->volumes->writers, hold->sandbox);
    const struct sandbox *sandbox = hold_sandbox(c, hold);
    bool over = !sandbox || sandbox_is_ending(sandbox) || writer->closing;
    bool waits = until_ms > from->first_ms;

    if ((*ready = sharing && !over))
        return true;
    if (over)
        until_ms = MAX(until_ms, MIN(from->first_ms + SAVING_WAIT_MS, from->deadline_ms));
    /* Its node may be about to say that the sandbox was never more than an attempt. */
    if (c->now_ms < until_ms || (sandbox && sandbox_awaits_node(c, sandbox)))
        return check_store(c, err) && call_wait(&c->later, from);
    return fail_held(from, volume, over, waits, err);
}

bool volumes_admit(core *c, call *from, const struct blueprint *plan, bool *ready, GError **err)
{
    const PbSettings *settings = plan->settings;

    *ready = true;
    for (size_t i = 0; *ready && i < settings->n_volumes; i++) {
        const PbVolumeMount *mount = settings->volumes[i];

        if (!mount->inherited && !volume_await(c, from, mount->name, mount->private_copy,
                                               plan->wait_until_ms, ready, err))
            return false;
    }
    /* A writer may have come to free space, so it is refused only if nothing else bounds it. */
    return !*ready || !mounts_have_writer(settings) ||
           volumes_check_sizes(c, from->tenant, 0, NULL) ||
           stored_check(c, from->tenant, NULL, err);
}
