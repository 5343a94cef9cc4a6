/* Adding, listing and removing grants. */
#include "scheduler/core/document.h"
#include "scheduler/core/grants/authority.h"
#include "scheduler/core/grants/draft.h"
#include "scheduler/core/grants/egress.h"
#include "scheduler/core/grants/providers.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/secrets.h"

#define GRANTS_MAX 1000

static bool check_room(const core *c, const char *tenant, GError **err)
{
    g_autoptr(GPtrArray) all = documents_list(c, tenant, PB_DOCUMENT_GRANT, "", GRANTS_MAX);

    return all->len < GRANTS_MAX ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "a tenant may have %d grants; remove one with `paddock grant remove`", GRANTS_MAX);
}

bool handle_add_grant(core *c, call *from, const PbAddGrantRequest *request, GError **err)
{
    const char *tenant = from->tenant->name;
    const PbDocument *old = document_find(c, tenant, PB_DOCUMENT_GRANT, request->name);
    g_autoptr(PbGrant) grant =
        grant_draft(request, old ? old->grant->grant : NULL, c->wall_us, err);
    PbGrantRecord record = PB_INIT(GrantRecord);

    if (!grant || (!old && !check_room(c, tenant, err)) || !check_store(c, err) ||
        !authority_certify(c, tenant, grant, err))
        return false;
    g_autoptr(GBytes) sealed = seal_secret(c, GRANT_LABEL(tenant, grant->name), request->value);
    record.grant = grant;
    record.sealed_value.data = (uint8_t *)g_bytes_get_data(sealed, &record.sealed_value.len);
    store_document(c, DOCUMENT(tenant, grant->name, GRANT, grant, &record));
    grant->pending_sandboxes = grants_resend(c, from, grant->name);
    return reply_when_stored(c, from, grant);
}

bool handle_list_grants(core *c, call *from, const PbListGrantsRequest *request, GError **err)
{
    g_auto(page) found = page_begin(request->page_size);
    g_autoptr(GPtrArray) rest = documents_list(c, from->tenant->name, PB_DOCUMENT_GRANT,
                                               request->page_token, found.size + 1);
    PbListGrantsResponse reply = PB_INIT(ListGrantsResponse);
    PbDocument **documents = (PbDocument **)rest->pdata;
    unsigned count = 0;

    while (count < rest->len && !page_is_full(&found))
        page_add(&found, pb_copy(documents[count++]->grant->grant));
    if (count && count < rest->len)
        reply.next_page_token = documents[count - 1]->name;
    LIST_LEND(&reply, grants, found.items);
    return call_reply(c, from, &reply);
}

static int64_t created_us(const PbGrant *grant)
{
    return grant->created_at->seconds * G_USEC_PER_SEC + grant->created_at->nanos / 1000;
}

bool handle_remove_grant(core *c, call *from, const PbRemoveGrantRequest *request, GError **err)
{
    const PbDocument *found =
        document_find(c, from->tenant->name, PB_DOCUMENT_GRANT, request->name);
    PbRemoveGrantResponse reply = PB_INIT(RemoveGrantResponse);

    if (!name_check("grant", request->name, err) || !check_store(c, err))
        return false;
    if (!found && !from->retried)
        return fail_no_grant(request->name, err);
    if (found && !call_precedes(c, from, created_us(found->grant->grant)))
        erase_document(c, found);
    reply.name = request->name;
    reply.pending_sandboxes = grants_resend(c, from, request->name);
    return reply_when_stored(c, from, &reply);
}

bool handle_list_grant_providers(core *c, call *from, const PbListGrantProvidersRequest *request,
                                 GError **err)
{
    g_autoptr(GPtrArray) all = providers_list();
    PbListGrantProvidersResponse reply = PB_INIT(ListGrantProvidersResponse);

    LIST_LEND(&reply, providers, all);
    return call_reply(c, from, &reply);
}
