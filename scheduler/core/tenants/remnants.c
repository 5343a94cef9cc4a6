/* Tells a node which of the commands' records that it keeps were left by deleted tenants. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"

bool handle_find_remnants(core *c, call *from, const PbKeepings *request, GError **err)
{
    const struct link *link = g_hash_table_lookup(c->links, &from->link);
    g_autoptr(GPtrArray) gone = g_ptr_array_new_with_free_func(pb_free);
    PbKeepings reply = PB_INIT(Keepings);

    if (!link->node)
        return fail(err, CODE_FAILED_PRECONDITION, "a node must register first");
    for (size_t i = 0; i < request->n_keepings; i++) {
        PbKeeping keeping = *request->keepings[i];
        const struct tenant *tenant = g_hash_table_lookup(c->tenants, keeping.tenant);
        int64_t since_us = tenant ? tenant->record->created_us : new_created_us(c);

        if (keeping.created_us < since_us) {
            keeping.created_us = since_us;
            g_ptr_array_add(gone, pb_copy(&keeping));
        }
    }
    LIST_LEND(&reply, keepings, gone);
    /* A deletion may yet be undone, and a deposed leader does not know the newest tenants. */
    return gone->len ? check_store(c, err) && reply_when_stored(c, from, &reply)
                     : call_reply(c, from, &reply);
}
