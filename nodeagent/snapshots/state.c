#include "nodeagent/snapshots/state.h"

#include "nodeagent/snapshots/parts.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/vault/vault.h"

#define MANIFEST_FORMAT 1

static gboolean same_part(const void *a, const void *b)
{
    return g_str_equal(((const PbPart *)a)->digest, ((const PbPart *)b)->digest);
}

static void collect(GPtrArray *all, PbPart *const *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!g_ptr_array_find_with_equal_func(all, parts[i], same_part, NULL))
            g_ptr_array_add(all, parts[i]);
}

static PbOwnPart *own_part(const PbPart *part)
{
    g_autofree char *digits = g_strndup(part->digest, 2 * sizeof(uint64_t));
    PbOwnPart own = PB_INIT(OwnPart);

    own.id = g_ascii_strtoull(digits, NULL, 16);
    own.size = part->size;
    return pb_copy(&own);
}

PbSavedState *state_keep(PbSavedManifest *manifest, const disk *owner, GError **err)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GPtrArray) own = g_ptr_array_new_with_free_func(pb_free);
    PbSavedManifest whole = *manifest;
    PbSavedState state = PB_INIT(SavedState);

    for (size_t i = 0; i < whole.n_drives; i++)
        collect(parts, whole.drives[i]->layers, whole.drives[i]->n_layers);
    if (whole.memory) {
        collect(parts, whole.memory->layers, whole.memory->n_layers);
        collect(parts, &whole.memory->devices, 1);
        state.machine = whole.memory->machine;
    }
    collect(parts, whole.ledger, whole.n_ledger);
    whole.version = MANIFEST_FORMAT;
    whole.parts = (PbPart **)parts->pdata;
    whole.n_parts = parts->len;
    for (size_t i = 0; i < whole.n_parts; i++) {
        g_autofree char *link = owner ? drives_part(owner->id, whole.parts[i]) : NULL;

        if (link && !vault_relink(whole.parts[i], link, err))
            return NULL;
        if (!whole.parts[i]->shared) {
            state.bytes += whole.parts[i]->size;
            g_ptr_array_add(own, own_part(whole.parts[i]));
        }
    }
    state.parts = (PbOwnPart **)own->pdata;
    state.n_parts = own->len;
    g_autofree char *digest = vault_keep_manifest(&whole, err);
    state.digest = digest;
    state.taken_us = whole.taken_us;
    state.template_digest = whole.template_digest;
    return digest ? pb_copy(&state) : NULL;
}

PbSavedManifest *state_open(const PbSavedState *state, const PbSavedKeys *keys, GError **err)
{
    g_autoptr(PbSavedManifest) manifest = vault_fetch_manifest(state->digest, keys, err);

    if (manifest && manifest->version != MANIFEST_FORMAT) {
        fail(err, CODE_UNIMPLEMENTED, "a later version of Paddock saved this; upgrade the node");
        return NULL;
    }
    return g_steal_pointer(&manifest);
}

bool snapshot_store(const PbSavedState *state, const PbSavedKeys *keys, GError **err)
{
    return vault_store(state->digest, keys, err);
}

PbSavedState *snapshot_take_drive(const PbSavedState *state, unsigned number, GError **err)
{
    g_autoptr(PbSavedManifest) from = state_open(state, NULL, err);
    PbSavedDrive *drive = from ? drive_find(from->drives, from->n_drives, number) : NULL;
    PbSavedManifest alone = PB_INIT(SavedManifest);

    if (!drive) {
        if (from)
            fail(err, CODE_NOT_FOUND, "the saved state has no drive %u", number);
        return NULL;
    }
    drive->number = 0;
    alone.taken_us = from->taken_us;
    alone.drives = &drive;
    alone.n_drives = 1;
    PbSavedState *taken = state_keep(&alone, NULL, err);
    if (taken)
        taken->unflushed = state->unflushed;
    return taken;
}
