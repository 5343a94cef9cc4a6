#include "scheduler/core/network/profile.h"

#include "scheduler/core/document.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/network/choice.h"
#include "scheduler/core/reply.h"

#define PROFILES_MAX 256

#define BUILT_IN(name, its_mode)                                                                   \
    {                                                                                              \
        PROTOBUF_C_MESSAGE_INIT(PB_TYPE(NetworkPolicy)), .mode = (its_mode), .profile = (name)     \
    }

static const PbNetworkPolicy built_in[] = {
    BUILT_IN("locked", PB_NETWORK_MODE_NONE),
    BUILT_IN("web", PB_NETWORK_MODE_ALLOWLIST),
    BUILT_IN("full", PB_NETWORK_MODE_FULL),
};

static const PbNetworkPolicy *find_built_in(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        if (g_str_equal(name, built_in[i].profile))
            return &built_in[i];
    return NULL;
}

static bool fail_unknown(const char *name, GError **err)
{
    return fail(err, CODE_NOT_FOUND,
                "there is no profile %s; `paddock network profile list` shows those that exist",
                name);
}

bool profile_expand(const core *c, const char *tenant, PbNetworkPolicy **policy, GError **err)
{
    if (!*policy || !*(*policy)->profile)
        return true;
    const char *name = (*policy)->profile;
    const PbDocument *own = document_find(c, tenant, PB_DOCUMENT_PROFILE, name);
    const PbNetworkPolicy *profile = own ? own->profile : find_built_in(name);

    if (!profile)
        return fail_unknown(name, err);
    /* Else what is shown as "locked" could be wide open. */
    if ((*policy)->mode && (*policy)->mode != profile->mode)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the profile %s has another network mode; give the profile or the mode", name);
    if (!choice_lay_over(policy, profile, err))
        return fail_within(err, "with the profile %s: ", profile->profile);
    return own || profile->mode != PB_NETWORK_MODE_ALLOWLIST || (*policy)->n_allow ||
           fail(err, CODE_INVALID_ARGUMENT,
                "the profile web opens only the hosts that are allowed; add --allow HOST, or a "
                "bundle such as --allow pypi");
}

bool profile_check(const core *c, const char *tenant, const PbNetworkPolicy *policy, GError **err)
{
    g_autoptr(PbNetworkPolicy) copy = policy ? pb_copy(policy) : NULL;

    return profile_expand(c, tenant, &copy, err);
}

bool profile_resolve(const core *c, const struct tenant *tenant, PbSettings *asked,
                     PbSettings *resolved, GError **err)
{
    const PbNetworkPolicy *stored = tenant->record->default_settings->network;
    g_autoptr(PbNetworkPolicy) usual = stored ? pb_copy(stored) : NULL;

    if (!profile_expand(c, tenant->name, &asked->network, err))
        return false;
    if (!profile_expand(c, tenant->name, &usual, err))
        return fail_within(err, "the tenant's default network: ");
    /* Only a sandbox's own "none" shuts out its grants. */
    if (usual && usual->mode == PB_NETWORK_MODE_NONE) {
        usual->mode = PB_NETWORK_MODE_UNSPECIFIED;
        *usual->profile = '\0';
    }
    pb_free(resolved->network);
    resolved->network = asked->network ? pb_copy(asked->network) : NULL;
    return choice_lay_over(&resolved->network, usual, err);
}

static bool check_own_name(const char *name, GError **err)
{
    return name_check("profile", name, err) &&
           (!find_built_in(name) || fail(err, CODE_INVALID_ARGUMENT,
                                         "the profile %s is built in; choose another name", name));
}

static bool check_room(const core *c, const char *tenant, const char *name, GError **err)
{
    g_autoptr(GPtrArray) all = documents_list(c, tenant, PB_DOCUMENT_PROFILE, "", PROFILES_MAX);

    return all->len < PROFILES_MAX || document_find(c, tenant, PB_DOCUMENT_PROFILE, name) ||
           fail(err, CODE_RESOURCE_EXHAUSTED, "a tenant has up to %d profiles; delete one first",
                PROFILES_MAX);
}

/* Which sandbox a call leads to, and whether it may use it, depends on what its profile says. */
static void forget_routes(core *c, const struct tenant *tenant)
{
    for (GTreeNode *each = g_tree_node_first(tenant->by_age); each; each = g_tree_node_next(each))
        forget(c, FORGET_SANDBOX, ((const struct sandbox *)g_tree_node_key(each))->id);
}

bool handle_set_profile(core *c, call *from, const PbNetworkPolicy *request, GError **err)
{
    const char *tenant = from->tenant->name;
    g_autofree char *name = g_ascii_strdown(request->profile, -1);
    g_autoptr(PbNetworkPolicy) policy = pb_copy(request);

    if (!check_own_name(name, err))
        return false;
    if (!policy->mode && !policy->n_allow)
        return fail(err, CODE_INVALID_ARGUMENT, "a profile needs a network mode or an allowlist");
    policy->mode = policy->mode ?: PB_NETWORK_MODE_ALLOWLIST;
    if (!choice_tidy(&policy, err) || !check_room(c, tenant, name, err) || !check_store(c, err))
        return false;
    store_document(c, DOCUMENT(tenant, name, PROFILE, profile, policy));
    forget_routes(c, from->tenant);
    return reply_when_stored(c, from, policy);
}

bool handle_list_profiles(core *c, call *from, const PbListProfilesRequest *request, GError **err)
{
    PbListProfilesResponse reply = PB_INIT(ListProfilesResponse);
    g_auto(page) found = page_begin(request->page_size);
    g_autoptr(GPtrArray) own = documents_list(c, from->tenant->name, PB_DOCUMENT_PROFILE,
                                              request->page_token, PROFILES_MAX);

    for (size_t i = 0; i < G_N_ELEMENTS(built_in) && !*request->page_token; i++)
        page_add(&found, pb_copy(&built_in[i]));
    for (unsigned i = 0; i < own->len && !*reply.next_page_token; i++) {
        const PbDocument *document = own->pdata[i];

        page_add(&found, pb_copy(document->profile));
        if (page_is_full(&found) && i + 1 < own->len)
            reply.next_page_token = document->name;
    }
    LIST_LEND(&reply, profiles, found.items);
    return call_reply(c, from, &reply);
}

bool handle_delete_profile(core *c, call *from, const PbDeleteProfileRequest *request, GError **err)
{
    g_autofree char *name = g_ascii_strdown(request->name, -1);
    const PbNetworkPolicy *usual = from->tenant->record->default_settings->network;

    if (!check_own_name(name, err) || !check_store(c, err))
        return false;
    const PbDocument *found = document_find(c, from->tenant->name, PB_DOCUMENT_PROFILE, name);
    if (!found && !from->retried)
        return fail_unknown(name, err);
    if (usual && g_str_equal(usual->profile, name))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the profile %s is the tenant's default; change that with `paddock tenant set` "
                    "first",
                    name);
    if (found)
        erase_document(c, found);
    forget_routes(c, from->tenant);
    return reply_when_stored(c, from, NULL);
}
