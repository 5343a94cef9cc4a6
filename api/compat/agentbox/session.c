#include "api/compat/agentbox/session.h"

#include "api/calls/replies.h"
#include "api/server/inner.h"

#define ID_SHOWN_MAX 40

char *name_for(const char *id, const char *suffix)
{
    size_t plain = strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-");

    if (!id[plain] && plain <= ID_SHOWN_MAX)
        return g_strconcat("agentbox-", id, suffix, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id, -1);
    return g_strdup_printf("agentbox_%.*s%s", ID_SHOWN_MAX, hash, suffix);
}

/* A fork has the labels, but not the name. */
static bool is_session(const PbSandbox *sandbox)
{
    const char *id = label_of(sandbox, LABEL_SESSION);
    g_autofree char *name = id ? name_for(id, "") : NULL;

    return name && g_str_equal(name, sandbox->name) && !sandbox_is_over(sandbox);
}

PbSandbox *session_find(const struct foreign_call *call, const char *id, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);
    g_autofree char *name = name_for(id, "");
    g_autoptr(GError) error = NULL;

    request.sandbox = name;
    g_autoptr(PbSandbox) found = inner_call(call->key_hash, METHOD_GET_SANDBOX, &request, &error);
    if (found && is_session(found))
        return g_steal_pointer(&found);
    if (found || error_code(error) == CODE_NOT_FOUND)
        fail(err, CODE_NOT_FOUND, "Session not found");
    else
        fail_with(err, error);
    return NULL;
}

static bool add_page(void **reply, void *sessions, GError **err)
{
    const PbListSandboxesResponse *page = *reply;

    for (size_t i = 0; i < page->n_sandboxes; i++)
        if (is_session(page->sandboxes[i]))
            g_ptr_array_add(sessions, pb_copy(page->sandboxes[i]));
    return true;
}

GPtrArray *sessions_list(const char *key_hash, char *storage, GError **err)
{
    g_autoptr(GPtrArray) sessions = g_ptr_array_new_with_free_func(pb_free);
    PbListSandboxesRequestLabelsEntry label = PB_INIT(ListSandboxesRequestLabelsEntry);
    PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);
    const struct peer api = inner_peer(key_hash);

    label.key = LABEL_STORAGE;
    label.value = storage;
    request.labels = (PbListSandboxesRequestLabelsEntry *[]){ &label };
    request.n_labels = storage != NULL;
    return peer_list(&api, METHOD_LIST_SANDBOXES, &request, add_page, sessions, err)
               ? g_steal_pointer(&sessions)
               : NULL;
}

bool error_is_status(const GError *error)
{
    enum code code = error_code(error);

    return code == CODE_CANCELED || code == CODE_DEADLINE_EXCEEDED ||
           code == CODE_UNAUTHENTICATED || error_may_pass(error);
}
