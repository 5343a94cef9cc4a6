#include "scheduler/core/link.h"

#include "scheduler/core/action.h"
#include "scheduler/core/nodes/node.h"
#include "scheduler/core/nodes/silence.h"
#include "scheduler/core/sandboxes/queue.h"

#define DISMISS_MS 1000

static bool check_welcome(core *c, struct link *link, GError **err)
{
    const struct node *node =
        link->node_name ? g_hash_table_lookup(c->nodes, link->node_name) : NULL;
    const PbNodeRecord *record = node ? node->record : NULL;

    if (!record || (!record->removed && (!*record->key_fingerprint ||
                                         g_str_equal(record->key_fingerprint, link->fingerprint))))
        return true;
    link_dismiss(c, link);
    return fail(err, CODE_PERMISSION_DENIED,
                "node %s %s; to enrol this machine, get a token from `paddock node token` and run "
                "`paddock-node --join`",
                node->name,
                record->removed ? "has been removed from the cluster"
                                : "is enrolled with another key");
}

void link_joined(core *c, const struct event *event)
{
    struct link *link = g_new(struct link, 1);

    *link = (struct link){
        .id = event->link,
        .order = ++c->links_joined,
        .node_name = g_strdup(event->node),
        .fingerprint = g_strdup(event->fingerprint ? event->fingerprint : ""),
        .calls = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, call_unref),
    };
    g_hash_table_add(c->links, link);
    if (!link->node_name)
        g_ptr_array_add(c->api_links, link);
    check_welcome(c, link, NULL);
}

void link_free(void *link)
{
    struct link *self = link;

    g_hash_table_unref(self->calls);
    g_free(self->node_name);
    g_free(self->fingerprint);
    g_free(self);
}

bool link_accept(core *c, call *from, GError **err)
{
    struct link *link = g_hash_table_lookup(c->links, &from->link);

    if (!link)
        return fail(err, CODE_UNAVAILABLE, "this link has been dropped; try again");
    g_hash_table_replace(link->calls, &from->id, call_ref(from));
    return check_welcome(c, link, err);
}

static void abandon(void *id, void *value, void *c)
{
    call *self = value;

    self->answered = self->abandoned = true;
    queue_withdraw(c, self);
}

void link_cancelled(core *c, uint32_t id, uint64_t call_id)
{
    const struct link *link = g_hash_table_lookup(c->links, &id);
    call *open = link ? g_hash_table_lookup(link->calls, &call_id) : NULL;

    if (open) {
        abandon(NULL, open, c);
        g_hash_table_remove(link->calls, &call_id);
    }
}

void link_left(core *c, uint32_t id)
{
    struct link *link = g_hash_table_lookup(c->links, &id);

    if (!link)
        return;
    g_hash_table_foreach(link->calls, abandon, c);
    if (link->node) {
        if (!link->node->record->removed)
            note(c, "node %s is unreachable", link->node->name);
        node_set_link(c, link->node, NULL);
    } else if (!link->node_name) {
        g_ptr_array_remove(c->api_links, link);
        silence_api_left(c, link);
    }
    if (link->drop_ms)
        g_queue_remove(&c->dismissed, link);
    g_hash_table_remove(c->links, &id);
}

void link_dismiss(core *c, struct link *link)
{
    if (link->drop_ms)
        return;
    link->drop_ms = c->now_ms + DISMISS_MS;
    g_queue_push_tail(&c->dismissed, link);
}

void links_tick(core *c)
{
    const struct link *next;

    while ((next = g_queue_peek_head(&c->dismissed)) && next->drop_ms <= c->now_ms) {
        drop_link(c, next->id);
        link_left(c, next->id);
    }
}
