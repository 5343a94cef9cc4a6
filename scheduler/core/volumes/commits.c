/* What nodes ask: where a sandbox's volumes start, and that their pointers be moved. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/secrets.h"
#include "scheduler/core/volumes/holds.h"

/* As long as a Place may take. */
#define LOAN_MS 600000

static const struct node *node_of(const core *c, const call *from, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);

    if (!link->node)
        fail(err, CODE_UNAVAILABLE, "a node must register before it uses volumes");
    return link->node;
}

static void lend(core *c, const PbDocument *volume)
{
    const PbSavedState *state = volume->volume->state;

    if (!state)
        return;
    struct loan loan = { g_strdup(volume->tenant), pb_copy(state), c->now_ms + LOAN_MS };
    g_hash_table_replace(c->volumes->loans, g_strconcat(loan.tenant, "/", state->digest, NULL),
                         g_memdup2(&loan, sizeof loan));
}

void volumes_roots(const core *c, roots *into)
{
    const struct tenant *tenant;
    GHashTableIter loans;

    for (GTreeNode *each = g_tree_node_first(c->documents); each; each = g_tree_node_next(each)) {
        const PbDocument *document = g_tree_node_value(each);

        if (document->body_case == PB_DOCUMENT_VOLUME &&
            (tenant = g_hash_table_lookup(c->tenants, document->tenant)))
            roots_add(into, tenant, document->volume->state);
    }
    g_hash_table_iter_init(&loans, c->volumes->loans);
    for (struct loan *loan; g_hash_table_iter_next(&loans, NULL, (void **)&loan);)
        if ((tenant = g_hash_table_lookup(c->tenants, loan->tenant)))
            roots_add(into, tenant, loan->state);
}

static void take_over(core *c, const PbDocument *volume, const struct sandbox *sandbox)
{
    PbVolumeHold hold = *volume->volume->hold;

    hold.lost = false;
    hold.node = sandbox->node->name;
    hold.epoch = sandbox->epoch;
    volume_update(c, volume, &hold, volume->volume->state);
}

/* Whether the last save is to take the place of the copy that a writer arrives with. */
static bool replaces_copy(const PbSavedState *saved, const struct sandbox *writer)
{
    PbRest rest = rest_of(writer);

    /* After a loss, a snapshot may have writes that no save has. */
    return saved && rest.arriving && rest.arriving->keeps_volumes &&
           (!rest.behind || saved->taken_us > rest.arriving->state->taken_us);
}

static bool add_start(core *c, const struct sandbox *sandbox, const PbVolumeMount *mount,
                      PbVolumeStart start, GPtrArray *starts, GError **err)
{
    const PbDocument *volume =
        document_find(c, sandbox->tenant->name, PB_DOCUMENT_VOLUME, mount->name);
    const PbVolumeHold *hold = volume ? volume->volume->hold : NULL;

    if (!mount->private_copy && !(hold && g_str_equal(hold->sandbox, sandbox->id)))
        return fail(err, CODE_FAILED_PRECONDITION, "sandbox %s does not hold volume %s",
                    sandbox_label(sandbox), mount->name);
    /* A later volume of that name is not the one that it was admitted to. */
    if (mount->inherited || !volume || volume->volume->created_us > sandbox->created_us)
        return true;
    start.size_mib = volume->volume->size_mib;
    start.state = volume->volume->state;
    start.replaces = !mount->private_copy && replaces_copy(start.state, sandbox);
    g_ptr_array_add(starts, pb_copy(&start));
    if (mount->private_copy)
        lend(c, volume);
    else
        take_over(c, volume, sandbox);
    return true;
}

bool handle_open_volumes(core *c, call *from, const PbOpenVolumesRequest *request, GError **err)
{
    const struct node *node = node_of(c, from, err);
    const struct sandbox *sandbox = g_hash_table_lookup(c->sandboxes, request->id);
    g_autoptr(GPtrArray) starts = g_ptr_array_new_with_free_func(pb_free);
    PbVolumeStarts reply = PB_INIT(VolumeStarts);

    if (!node || !check_store(c, err))
        return false;
    if (!sandbox || sandbox->node != node || sandbox->epoch != request->epoch ||
        sandbox_is_final(sandbox))
        return fail(err, CODE_ABORTED, "the sandbox ended or moved before it had its volumes");
    g_autoptr(PbSettings) settings = sandbox_settings(sandbox);

    for (size_t i = 0; i < settings->n_volumes; i++) {
        PbVolumeStart start = PB_INIT(VolumeStart);

        start.number = i + 1;
        if (!add_start(c, sandbox, settings->volumes[i], start, starts, err))
            return false;
    }
    g_autoptr(PbSavedKeys) keys = reply.keys = saved_keys(c, sandbox->tenant);
    LIST_LEND(&reply, starts, starts);
    return reply_when_stored(c, from, &reply);
}

/* NULL unless this is the placement that has the newest writes. */
static struct writer *entitled(const core *c, const struct node *node, const PbVolumeCommit *commit)
{
    struct writer *writer = g_hash_table_lookup(c->volumes->writers, commit->id);
    const PbDocument *volume = writer ? writer_volume(c, writer, 0) : NULL;

    if (!volume || volume->volume->hold->lost)
        return NULL;
    const PbVolumeHold *hold = volume->volume->hold;
    const struct sandbox *sandbox = hold_sandbox(c, hold);
    /* A node has one placement of a sandbox. Once no other can come, its epoch does not matter. */
    bool opened = g_str_equal(hold->node, node->name) && (hold->epoch == commit->epoch || !sandbox);
    /* A later placement has opened them and failed, and this one goes on. */
    bool current = sandbox && sandbox->node == node && sandbox->epoch == commit->epoch;

    return opened || current ? writer : NULL;
}

bool handle_prepare_commit(core *c, call *from, const PbVolumeCommit *request, GError **err)
{
    const struct node *node = node_of(c, from, err);
    PbCommitPermit reply = PB_INIT(CommitPermit);

    if (!node)
        return false;
    struct writer *writer = entitled(c, node, request);
    /* The node throws writes away on this answer, so a commit must first prove that we lead. */
    if (!writer)
        return check_store(c, err) && reply_when_stored(c, from, &reply);
    writer->closing |= request->last;
    g_autoptr(PbSavedKeys) keys = reply.keys =
        saved_keys(c, g_hash_table_lookup(c->tenants, writer->tenant));
    return call_reply(c, from, &reply);
}

static const PbSavedState *state_after(const PbVolumeCommit *commit, const PbDocument *volume)
{
    for (size_t i = 0; i < commit->n_changes; i++)
        if (commit->changes[i]->state && g_str_equal(commit->changes[i]->name, volume->name))
            return commit->changes[i]->state;
    return volume->volume->state;
}

bool handle_commit_volumes(core *c, call *from, const PbVolumeCommit *request, GError **err)
{
    const struct node *node = node_of(c, from, err);

    if (!node || !check_store(c, err))
        return false;
    struct writer *writer = entitled(c, node, request);
    if (!writer)
        return fail(err, CODE_FAILED_PRECONDITION, "sandbox %s no longer holds its volumes here",
                    request->id);
    for (unsigned i = 0; i < writer->names->len; i++) {
        const PbDocument *volume = writer_volume(c, writer, i);

        if (!volume)
            continue;
        PbVolumeHold hold = *volume->volume->hold;
        hold.node = node->name;
        hold.epoch = request->epoch;
        volume_update(c, volume, &hold, state_after(request, volume));
    }
    /* Only now: if just some of these writes land, the node is still entitled to send them again.
     */
    if (request->last)
        writer_release(c, writer);
    return reply_when_stored(c, from, NULL);
}
