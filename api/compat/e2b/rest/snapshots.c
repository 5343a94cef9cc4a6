/* The routes of snapshots. A snapshot's id is its name. */
#include <string.h>

#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/rest/rest.h"
#include "api/server/inner.h"

static json_t *describe(const PbSnapshot *snapshot)
{
    return json_pack("{ss s[s]}", "snapshotID", snapshot->name, "names", snapshot->name);
}

bool rest_snapshot(struct rest_call *call, GError **err)
{
    PbCreateSnapshotRequest request = PB_INIT(CreateSnapshotRequest);
    const char *name = "";
    int memory = true;

    if (!field_text(call->body, "name", &name, err) ||
        !field_flag(call->body, "memory", &memory, err))
        return false;
    g_autoptr(PbSandbox) sandbox = e2b_find(call->key_hash, call->subject, err);

    if (!sandbox)
        return false;
    request.sandbox = sandbox->id;
    request.name = (char *)name;
    request.disk_only = !memory;
    g_autoptr(PbSnapshot) made = inner_call(call->key_hash, METHOD_CREATE_SNAPSHOT, &request, err);

    call->status = 201;
    call->reply = made ? describe(made) : NULL;
    return made != NULL;
}

/* A name that no snapshot could have is just not there. */
static bool is_absence(const GError *error)
{
    return error_code(error) == CODE_NOT_FOUND || error_code(error) == CODE_INVALID_ARGUMENT;
}

static bool list_named(struct rest_call *call, const char *name, const char *sandbox, GError **err)
{
    PbGetSnapshotRequest request = PB_INIT(GetSnapshotRequest);
    g_autoptr(GError) error = NULL;

    request.name = (char *)name;
    g_autoptr(PbSnapshot) found = inner_call(call->key_hash, METHOD_GET_SNAPSHOT, &request, &error);

    if (found && (!*sandbox || g_str_equal(sandbox, found->sandbox_id)))
        json_array_append_new(call->reply, describe(found));
    return found || is_absence(error) || fail_with(err, error);
}

bool rest_list_snapshots(struct rest_call *call, GError **err)
{
    PbListSnapshotsRequest request = PB_INIT(ListSnapshotsRequest);
    const char *given = rest_parameter(call, "sandboxID"), *name = rest_parameter(call, "name");
    g_autofree char *sandbox = *given ? e2b_id_parse(given, strlen(given)) : g_strdup("");
    int64_t limit;

    if (!rest_limit(call, &limit, err))
        return false;
    if (!sandbox)
        return fail(err, CODE_INVALID_ARGUMENT, "sandboxID: \"%.80s\" is not a sandbox's id",
                    given);
    call->reply = json_array();
    if (*name)
        return list_named(call, name, sandbox, err);
    request.page_size = limit;
    request.page_token = (char *)rest_parameter(call, "nextToken");
    request.sandbox = sandbox;
    request.newest_first = true;
    g_autoptr(PbListSnapshotsResponse) page =
        inner_call(call->key_hash, METHOD_LIST_SNAPSHOTS, &request, err);

    if (!page)
        return false;
    for (size_t i = 0; i < page->n_snapshots; i++)
        json_array_append_new(call->reply, describe(page->snapshots[i]));
    if (!*page->next_page_token)
        return true;
    /* Paddock's last page may be empty, and E2B promises more with each token. */
    request.page_size = 1;
    request.page_token = page->next_page_token;
    g_autoptr(PbListSnapshotsResponse) next =
        inner_call(call->key_hash, METHOD_LIST_SNAPSHOTS, &request, err);

    call->next_token = next && next->n_snapshots ? g_strdup(page->next_page_token) : NULL;
    return next != NULL;
}

bool rest_delete_snapshot(struct rest_call *call, GError **err)
{
    PbDeleteSnapshotRequest request = PB_INIT(DeleteSnapshotRequest);

    request.name = (char *)call->subject;
    g_autoptr(PbDeleteSnapshotResponse) done =
        inner_call(call->key_hash, METHOD_DELETE_SNAPSHOT, &request, err);

    if (!done && is_absence(*err))
        (*err)->code = CODE_NOT_FOUND;
    return done != NULL;
}
