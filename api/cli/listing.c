#include "api/cli/listing.h"

#include "api/cli/client.h"

GPtrArray *list_all_sandboxes(GError **err)
{
    g_autoptr(client) api = client_new(endpoint_find(err), err);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(pb_free);
    g_autofree char *token = g_strdup("");

    if (!api)
        return NULL;
    do {
        PbListSandboxesRequest request = PB_INIT(ListSandboxesRequest);

        request.page_token = token;
        g_autoptr(PbListSandboxesResponse) page =
            client_call(api, METHOD_LIST_SANDBOXES, &request, err);
        if (!page)
            return NULL;
        for (size_t i = 0; i < page->n_sandboxes; i++)
            g_ptr_array_add(all, pb_copy(page->sandboxes[i]));
        g_free(token);
        token = g_strdup(page->next_page_token);
    } while (*token);
    return g_steal_pointer(&all);
}
