/* Showing, changing and destroying sandboxes. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/lease.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/sandboxes/settings.h"
#include "scheduler/core/sandboxes/view.h"

/* How many sandboxes a page of a list looks at, or a search in one tick. */
#define EXAMINED_MAX 20000
#define DESTROYS_MAX 1000

bool handle_get_sandbox(core *c, call *from, const PbGetSandboxRequest *request, GError **err)
{
    const struct sandbox *sandbox = sandbox_require(c, from, request->sandbox, err);

    if (!sandbox)
        return false;
    if (sandbox_awaits_node(c, sandbox))
        return call_wait(&c->later, from);
    return reply_with_sandbox(c, from, sandbox, false);
}

bool handle_update_sandbox(core *c, call *from, const PbUpdateSandboxRequest *request, GError **err)
{
    struct sandbox *sandbox = NULL;

    if (!lifecycle_find_settled(c, from, request->sandbox, &sandbox, err))
        return false;
    if (!sandbox)
        return true;
    g_autoptr(map) labels = labels_change(*sandbox->labels, MAP_OF(request, labels),
                                          request->remove_labels, request->n_remove_labels, err);
    if (!labels || !lease_check(sandbox, request->lease, err))
        return false;
    lease_change(c, sandbox, from, request->lease);
    lifecycle_update(c, sandbox, labels, timers_overlay(sandbox_timers(sandbox), request->timers));

    g_autoptr(PbSandbox) reply = sandbox_copy(sandbox);
    return reply_when_stored(c, from, reply);
}

bool handle_destroy_sandbox(core *c, call *from, const PbDestroySandboxRequest *request,
                            GError **err)
{
    PbDestroySandboxResponse reply = PB_INIT(DestroySandboxResponse);
    bool by_id = is_sandbox_id(request->sandbox);

    if (!target_check(request->sandbox, err))
        return false;
    struct sandbox *sandbox = sandbox_find(c, from, request->sandbox);
    if (!sandbox && !from->retried)
        return fail_absent(request->sandbox, err);
    if (!check_store(c, err))
        return false;
    if (!sandbox || (!by_id && call_precedes(c, from, sandbox->created_us))) {
        reply.id = by_id ? request->sandbox : "";
        return reply_when_stored(c, from, &reply);
    }
    if (sandbox_awaits_node(c, sandbox))
        return call_wait(&c->later, from);
    reply.id = sandbox->id;
    call_promise(from, &reply);
    lifecycle_end(c, sandbox, from);
    return true;
}

static bool is_selected(const call *from, const struct sandbox *sandbox, map labels)
{
    return !map_lacks(*sandbox->labels, labels) && key_sees(from->key, sandbox->owner);
}

static GTreeNode *created_after(const struct tenant *tenant, int64_t us)
{
    return g_tree_upper_bound(tenant->by_age, &(struct sandbox){ .created_us = us, .id = "~" });
}

static GTreeNode *created_before(const struct tenant *tenant, int64_t us)
{
    return tree_before(tenant->by_age, &(struct sandbox){ .created_us = us });
}

/* Carries the call's search further. True once it has seen all, or found more than enough. */
static bool search(const core *c, call *from, map labels)
{
    GTreeNode *next = created_after(from->tenant, from->searched_us);

    if (!from->found)
        from->found = g_ptr_array_new_with_free_func(g_free);
    for (int i = 0; next && from->found->len <= DESTROYS_MAX; i++, next = g_tree_node_next(next)) {
        const struct sandbox *sandbox = g_tree_node_key(next);
        bool wanted =
            is_selected(from, sandbox, labels) && !call_precedes(c, from, sandbox->created_us);

        if (i == EXAMINED_MAX || (wanted && sandbox_awaits_node(c, sandbox)))
            return false;
        if (wanted)
            g_ptr_array_add(from->found, g_strdup(sandbox->id));
        from->searched_us = sandbox->created_us;
    }
    return true;
}

bool handle_destroy_sandboxes(core *c, call *from, const PbDestroySandboxesRequest *request,
                              GError **err)
{
    PbDestroySandboxesResponse reply = PB_INIT(DestroySandboxesResponse);
    g_autoptr(GPtrArray) ids = g_ptr_array_new();

    if (!request->n_labels)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "labels: give at least one, so that not everything is destroyed by mistake");
    if (!labels_check("labels", MAP_OF(request, labels), err) || !check_store(c, err))
        return false;
    if (!search(c, from, MAP_OF(request, labels)))
        return call_wait(&c->later, from);
    for (unsigned i = 0; i < MIN(from->found->len, DESTROYS_MAX); i++) {
        struct sandbox *sandbox = sandbox_find(c, from, from->found->pdata[i]);

        if (sandbox && is_selected(from, sandbox, MAP_OF(request, labels))) {
            g_ptr_array_add(ids, sandbox->id);
            lifecycle_end(c, sandbox, from);
        }
    }
    LIST_LEND(&reply, ids, ids);
    reply.more = from->found->len > DESTROYS_MAX;
    return reply_when_stored(c, from, &reply);
}

/* One that is over and no longer counts against the quotas would make them look exceeded. */
static bool is_listed(const call *from, const struct sandbox *sandbox,
                      const PbListSandboxesRequest *request)
{
    return is_selected(from, sandbox, MAP_OF(request, labels)) &&
           (!*request->node ||
            (g_str_equal(sandbox->node->name, request->node) && !sandbox_is_away(sandbox))) &&
           !(sandbox_is_ending(sandbox) && sandbox->let_go);
}

bool handle_list_sandboxes(core *c, call *from, const PbListSandboxesRequest *request, GError **err)
{
    g_auto(page) found = page_begin(request->page_size);
    PbListSandboxesResponse reply = PB_INIT(ListSandboxesResponse);
    int64_t last_us = request->newest_first ? INT64_MAX : 0;

    if (!labels_check("labels", MAP_OF(request, labels), err) ||
        !page_token_read(request->page_token, &last_us, err))
        return false;
    GTreeNode *next =
        (request->newest_first ? created_before : created_after)(from->tenant, last_us);

    for (int i = 0; next && i < EXAMINED_MAX && !page_is_full(&found);
         i++, next = tree_step(next, request->newest_first)) {
        const struct sandbox *sandbox = g_tree_node_key(next);

        last_us = sandbox->created_us;
        if (!is_listed(from, sandbox, request))
            continue;
        if (sandbox_awaits_node(c, sandbox))
            return call_wait(&c->later, from);
        if (!request->state || sandbox_state(sandbox) == request->state)
            page_add(&found, sandbox_copy(sandbox));
    }
    g_autofree char *token = page_token_after(last_us);
    LIST_LEND(&reply, sandboxes, found.items);
    reply.next_page_token = next ? token : "";
    return call_reply(c, from, &reply);
}
