/* What API servers ask on behalf of tenants. */
#include "scheduler/core/fleet.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/lifecycle.h"
#include "scheduler/core/sandbox.h"
#include "scheduler/core/settings.h"

#define PAGE_SIZE_MAX 1000
/* A page ends early rather than outgrow a message. */
#define PAGE_BYTES_MAX ((size_t)1 << 20)

static bool fail_unknown_key(GError **err)
{
    return fail(err, CODE_UNAUTHENTICATED,
                "this cluster does not know that key; check PADDOCK_TOKEN, or ask an operator for "
                "a key");
}

bool handle_authenticate(core *c, call *from, const PbAuthenticateRequest *request, GError **err)
{
    const PbKeyRecord *key = g_hash_table_lookup(c->keys_by_hash, request->key_hash);
    PbCaller caller = PB_INIT(Caller);

    if (!key)
        return fail_unknown_key(err);
    caller.tenant = key->tenant;
    caller.key_id = key->id;
    caller.role = key->role;
    return call_reply(c, from, &caller);
}

/* From the key's record, because an API server's cache may be behind. */
static struct tenant *authorize(core *c, const call *from, PbRole least, GError **err)
{
    const PbKeyRecord *key = g_hash_table_lookup(c->keys, from->key_id);

    if (key && key->role >= least)
        return tenant_get(c, key->tenant);
    if (key) {
        g_autofree char *role = pb_enum_word(PB_TYPE(Role), least);

        fail(err, CODE_PERMISSION_DENIED, "this needs a key with the role %s or higher", role);
    } else {
        fail_unknown_key(err);
    }
    return NULL;
}

static bool check_target(const char *target, GError **err)
{
    return is_sandbox_id(target) || name_check("sandbox", target, err);
}

static bool fail_absent(const char *target, GError **err)
{
    return fail(err, CODE_NOT_FOUND,
                "there is no sandbox %s; `paddock list` shows those that exist", target);
}

static struct sandbox *find_target(core *c, const call *from, const char *target, GError **err)
{
    const struct tenant *tenant = authorize(c, from, from->method->role, err);

    if (!tenant || !check_target(target, err))
        return NULL;
    struct sandbox *sandbox = sandbox_find(c, tenant, target);
    if (!sandbox)
        fail_absent(target, err);
    return sandbox;
}

static bool node_is_expected(const core *c, const struct sandbox *sandbox)
{
    return !sandbox->node->link && fleet_is_gathering(c);
}

static bool is_ending(const struct sandbox *sandbox)
{
    return sandbox->change && sandbox->change->ending;
}

static bool wait_until_gone(const core *c, call *from, struct sandbox *sandbox, GError **err)
{
    return c->stall ? fail_with(err, c->stall) : call_wait(&sandbox->change->successors, from);
}

static bool create(core *c, call *from, const struct blueprint *plan, GError **err)
{
    if (!authorize(c, from, PB_ROLE_MEMBER, err))
        return false;
    if (c->stall)
        return fail_with(err, c->stall);
    if (!fleet_is_gathering(c))
        return lifecycle_create(c, from, plan, err);
    return lifecycle_create(c, from, plan, NULL) || call_wait(&c->early, from);
}

bool handle_create_sandbox(core *c, call *from, const PbCreateSandboxRequest *request, GError **err)
{
    struct tenant *tenant = authorize(c, from, from->method->role, err);
    if (!tenant || (*request->name && !name_check("sandbox", request->name, err)))
        return false;
    g_autoptr(PbSettings) settings = settings_resolve(request->settings, err);
    if (!settings)
        return false;
    struct sandbox *taken = sandbox_find(c, tenant, request->name);

    if (!taken)
        return create(c, from, &(struct blueprint){ tenant, request->name, "", false, settings },
                      err);
    if (is_ending(taken))
        return wait_until_gone(c, from, taken, err);
    /* Its node may be about to say that the record was never more than an attempt. */
    if (node_is_expected(c, taken))
        return call_wait(&c->early, from);
    return fail(err, CODE_ALREADY_EXISTS,
                "the name %s is taken by sandbox %s; choose another, or destroy that one first",
                request->name, taken->id);
}

static bool acquire_existing(core *c, call *from, struct sandbox *sandbox, const PbSettings *given,
                             const PbSettings *resolved, GError **err)
{
    if (is_ending(sandbox))
        return wait_until_gone(c, from, sandbox, err);
    if (node_is_expected(c, sandbox))
        return call_wait(&c->early, from);
    if (sandbox->state == PB_SANDBOX_STATE_LOST)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s is lost, because node %s no longer has its files; to start afresh, "
                    "run `paddock destroy %s`",
                    sandbox_label(sandbox), sandbox->node->name, sandbox->id);
    if (!settings_match(given, resolved, sandbox, err))
        return false;
    if (sandbox->change)
        return call_wait(&sandbox->change->joiners, from);
    if (!sandbox->node->link)
        return fail(err, CODE_UNAVAILABLE,
                    "sandbox %s is unreachable, because node %s is not connected; try again when "
                    "the node is back",
                    sandbox_label(sandbox), sandbox->node->name);
    return reply_with_sandbox(c, from, sandbox, false);
}

bool handle_acquire(core *c, call *from, const PbAcquireRequest *request, GError **err)
{
    struct tenant *tenant = authorize(c, from, PB_ROLE_READ_ONLY, err);
    if (!tenant || (*request->sandbox && !check_target(request->sandbox, err)))
        return false;
    if (*request->sandbox && *request->session)
        return fail(err, CODE_INVALID_ARGUMENT, "give a sandbox or a session, not both");
    g_autoptr(PbSettings) settings = settings_resolve(request->settings, err);
    if (!settings)
        return false;
    g_autofree char *affinity = *request->session
                                    ? session_affinity(from->key_id, request->session, settings)
                                    : g_strdup("");
    const char *target = *affinity ? affinity : request->sandbox;
    struct sandbox *sandbox = sandbox_find(c, tenant, target);

    if (sandbox)
        return acquire_existing(c, from, sandbox, request->settings, settings, err);
    if (*target && (!request->create || is_sandbox_id(target)))
        return fail_absent(*affinity ? "for this session" : target, err);
    return create(c, from,
                  &(struct blueprint){ tenant, request->sandbox, affinity, !*target, settings },
                  err);
}

bool handle_get_sandbox(core *c, call *from, const PbGetSandboxRequest *request, GError **err)
{
    const struct sandbox *sandbox = find_target(c, from, request->sandbox, err);

    if (!sandbox)
        return false;
    if (node_is_expected(c, sandbox))
        return call_wait(&c->early, from);
    return reply_with_sandbox(c, from, sandbox, false);
}

bool handle_destroy_sandbox(core *c, call *from, const PbDestroySandboxRequest *request,
                            GError **err)
{
    struct sandbox *sandbox = find_target(c, from, request->sandbox, err);

    if (!sandbox)
        return false;
    if (c->stall)
        return fail_with(err, c->stall);
    if (node_is_expected(c, sandbox))
        return call_wait(&c->early, from);
    lifecycle_end(c, sandbox, from);
    return true;
}

/* A token is the last sandbox's time and id, so it still works once that sandbox is gone. */
static bool page_start(const struct tenant *tenant, const char *token, GTreeNode **first,
                       GError **err)
{
    struct sandbox last = { .created_us = INT64_MIN };
    char *id;

    if (*token) {
        last.created_us = g_ascii_strtoll(token, &id, 10);
        if (*id != '.' || !is_sandbox_id(id + 1))
            return fail(err, CODE_INVALID_ARGUMENT,
                        "page_token is not one that a list gave; leave it out to start again");
        g_strlcpy(last.id, id + 1, sizeof last.id);
    }
    *first = g_tree_upper_bound(tenant->by_age, &last);
    return true;
}

static void view_free(void *view)
{
    sandbox_view_clear(view);
    g_free(view);
}

bool handle_list_sandboxes(core *c, call *from, const PbListSandboxesRequest *request, GError **err)
{
    const struct tenant *tenant = authorize(c, from, from->method->role, err);
    GTreeNode *next;
    if (!tenant || !page_start(tenant, request->page_token, &next, err))
        return false;
    unsigned size = request->page_size ? MIN(request->page_size, PAGE_SIZE_MAX) : PAGE_SIZE_MAX;
    g_autoptr(GPtrArray) views = g_ptr_array_new_with_free_func(view_free);
    PbListSandboxesResponse reply = PB_INIT(ListSandboxesResponse);
    const struct sandbox *last = NULL;

    for (size_t bytes = 0; next && views->len < size && bytes < PAGE_BYTES_MAX;
         next = g_tree_node_next(next)) {
        last = g_tree_node_key(next);
        if (node_is_expected(c, last))
            return call_wait(&c->early, from);
        sandbox_view *view = g_new(sandbox_view, 1);
        sandbox_describe(last, view);
        g_ptr_array_add(views, view);
        bytes += g_bytes_get_size(last->settings);
    }
    g_autofree char *token =
        next && last ? g_strdup_printf("%" G_GINT64_FORMAT ".%s", last->created_us, last->id)
                     : g_strdup("");
    reply.n_sandboxes = views->len;
    reply.sandboxes = (PbSandbox **)views->pdata;
    reply.next_page_token = token;
    return call_reply(c, from, &reply);
}
