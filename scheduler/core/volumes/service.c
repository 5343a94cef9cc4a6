/* Creating, listing, syncing and deleting volumes. */
#include "common/base/defaults.h"
#include "scheduler/core/handlers.h"
#include "scheduler/core/name.h"
#include "scheduler/core/reply.h"
#include "scheduler/core/sandboxes/rest.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/store/ledger.h"
#include "scheduler/core/tenants/key.h"
#include "scheduler/core/volumes/holds.h"

#define VOLUMES_MAX 1000
#define SIZE_MIB_MAX (1 << 20)

const PbDocument *volume_find(const core *c, const call *from, const char *name)
{
    const PbDocument *found = document_find(c, from->tenant->name, PB_DOCUMENT_VOLUME, name);

    return found && key_sees(from->key, found->volume->owner) ? found : NULL;
}

bool fail_no_volume(const char *name, GError **err)
{
    return fail(err, CODE_NOT_FOUND,
                "there is no volume %s; make it with `paddock volume create %s`", name, name);
}

static PbVolume *describe(const call *from, const PbDocument *volume)
{
    const PbVolumeRecord *record = volume->volume;
    PbTimestamp created_at = timestamp_of(record->created_us);
    PbTimestamp saved_at = timestamp_of(record->state ? record->state->taken_us : 0);
    PbVolume view = PB_INIT(Volume);

    view.name = volume->name;
    view.size_mib = record->size_mib;
    view.stored_bytes = record->state ? record->state->bytes : 0;
    view.created_at = &created_at;
    view.saved_at = record->state ? &saved_at : NULL;
    view.owner = record->owner;
    if (record->hold)
        view.writer =
            key_sees(from->key, record->hold->owner) ? record->hold->label : "(another key's)";
    return pb_copy(&view);
}

static bool reply_with_volume(core *c, call *from, const char *name, GError **err)
{
    const PbDocument *volume = volume_find(c, from, name);

    if (!volume)
        return fail_no_volume(name, err);
    g_autoptr(PbVolume) reply = describe(from, volume);
    return check_store(c, err) && reply_when_stored(c, from, reply);
}

static GPtrArray *volumes_after(const core *c, const call *from, const char *name)
{
    return documents_list(c, from->tenant->name, PB_DOCUMENT_VOLUME, name, VOLUMES_MAX);
}

bool volumes_check_sizes(const core *c, const struct tenant *tenant, uint32_t more_mib,
                         GError **err)
{
    uint64_t limit_mib = tenant->record->quotas->stored_mib, sizes_mib = 0;

    if (!limit_mib)
        return true;
    g_autoptr(GPtrArray) all = documents_list(c, tenant->name, PB_DOCUMENT_VOLUME, "", VOLUMES_MAX);

    for (unsigned i = 0; i < all->len; i++)
        sizes_mib += ((const PbDocument *)all->pdata[i])->volume->size_mib;
    return sizes_mib + more_mib <= limit_mib ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "tenant %s's quota on storage is %" G_GUINT64_FORMAT " MiB, and with this one its "
                "volumes could hold %" G_GUINT64_FORMAT " MiB; give a smaller --size, delete a "
                "volume, or ask an operator to raise the quota",
                tenant->name, limit_mib, sizes_mib + more_mib);
}

bool handle_create_volume(core *c, call *from, const PbCreateVolumeRequest *request, GError **err)
{
    const char *name = request->name;
    const PbDocument *old = document_find(c, from->tenant->name, PB_DOCUMENT_VOLUME, name);
    g_autoptr(GPtrArray) all = volumes_after(c, from, "");
    PbVolumeRecord record = PB_INIT(VolumeRecord);

    record.size_mib = request->size_mib ?: DEFAULT_DISK_MIB;
    if (!name_check("volume", name, err))
        return false;
    if (record.size_mib < DISK_MIB_MIN || record.size_mib > SIZE_MIB_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "size: %u MiB is not possible; give %d MiB to 1 TiB", record.size_mib,
                    DISK_MIB_MIN);
    if (old && *from->call_id && g_str_equal(old->volume->call_id, from->call_id))
        return reply_with_volume(c, from, name, err);
    if (old)
        return fail(err, CODE_ALREADY_EXISTS,
                    "the tenant already has a volume %s; choose another name", name);
    if (all->len >= VOLUMES_MAX)
        return fail(err, CODE_RESOURCE_EXHAUSTED,
                    "a tenant may have %d volumes; delete one with `paddock volume delete`",
                    VOLUMES_MAX);
    if (!stored_check(c, from->tenant, NULL, err) ||
        !volumes_check_sizes(c, from->tenant, record.size_mib, err) || !check_store(c, err))
        return false;
    record.owner = from->key->name;
    record.created_us = new_created_us(c);
    record.call_id = from->call_id;
    store_document(c, DOCUMENT(from->tenant->name, name, VOLUME, volume, &record));
    return reply_with_volume(c, from, name, err);
}

bool handle_list_volumes(core *c, call *from, const PbListVolumesRequest *request, GError **err)
{
    g_auto(page) found = page_begin(request->page_size);
    g_autoptr(GPtrArray) rest = volumes_after(c, from, request->page_token);
    PbListVolumesResponse reply = PB_INIT(ListVolumesResponse);
    char *last = "";

    for (unsigned i = 0; i < rest->len && !*reply.next_page_token; i++) {
        const PbDocument *volume = rest->pdata[i];

        if (!key_sees(from->key, volume->volume->owner))
            continue;
        if (page_is_full(&found))
            reply.next_page_token = last;
        else
            page_add(&found, describe(from, volume));
        last = volume->name;
    }
    LIST_LEND(&reply, volumes, found.items);
    return call_reply(c, from, &reply);
}

void sync_finish(core *c, call *from)
{
    const PbSyncVolumeRequest *request = from->request;
    g_autoptr(GError) error = NULL;

    if (!authorize(c, from, from->method->role, &error) ||
        !reply_with_volume(c, from, request->name, &error))
        call_fail(c, from, error);
}

bool handle_sync_volume(core *c, call *from, const PbSyncVolumeRequest *request, GError **err)
{
    if (!name_check("volume", request->name, err))
        return false;
    const PbDocument *volume = volume_find(c, from, request->name);
    const PbVolumeHold *hold = volume ? volume->volume->hold : NULL;
    const struct sandbox *sandbox = hold ? hold_sandbox(c, hold) : NULL;
    const struct node *node = sandbox ? sandbox->node
                              : hold  ? g_hash_table_lookup(c->nodes, hold->node)
                                      : NULL;
    PbSaveVolumesRequest order = PB_INIT(SaveVolumesRequest);

    /* No node has writes to it. */
    if (!node || (sandbox && sandbox_is_parked(sandbox)))
        return reply_with_volume(c, from, request->name, err);
    if (sandbox && sandbox_awaits_node(c, sandbox))
        return call_wait(&c->later, from);
    if (!node->link)
        return fail(err, CODE_UNAVAILABLE,
                    "volume %s cannot be saved, because its writer's node %s is not connected; try "
                    "again when the node is back",
                    request->name, node->name);
    order.id = hold->sandbox;
    errand_start(c, node, METHOD_SAVE_VOLUMES, &order, hold->sandbox, from);
    return true;
}

bool handle_delete_volume(core *c, call *from, const PbDeleteVolumeRequest *request, GError **err)
{
    PbDeleteVolumeResponse reply = PB_INIT(DeleteVolumeResponse);
    bool ready = false;

    if (!name_check("volume", request->name, err) || !check_store(c, err))
        return false;
    const PbDocument *volume = volume_find(c, from, request->name);

    reply.name = request->name;
    if (volume ? call_precedes(c, from, volume->volume->created_us) : from->retried)
        return reply_when_stored(c, from, &reply);
    if (!volume)
        return fail(err, CODE_NOT_FOUND,
                    "there is no volume %s; `paddock volume list` shows those that exist",
                    request->name);
    if (!volume_await(c, from, request->name, false, 0, &ready, err))
        return false;
    if (!ready)
        return true;
    erase_document(c, volume_find(c, from, request->name));
    return reply_when_stored(c, from, &reply);
}
