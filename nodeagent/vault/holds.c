/* What the cache must keep because no record keeps it in the store. A hold is a link named for its
 * owner. */
#include <stdio.h>
#include <unistd.h>

#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/vault/shelf.h"

/* Each value is a state's digest, and then those of its parts. */
static GHashTable *by_owner, *by_state;

static GStrv digests_of(const char *digest, const PbSavedManifest *manifest)
{
    g_autoptr(GStrvBuilder) all = g_strv_builder_new();

    g_strv_builder_add(all, digest);
    for (size_t i = 0; manifest && i < manifest->n_parts; i++)
        g_strv_builder_add(all, manifest->parts[i]->digest);
    return g_strv_builder_end(all);
}

static char *link_of(const char *owner)
{
    g_autofree char *name = g_uri_escape_string(owner, NULL, FALSE);

    return g_strconcat(HELD_DIR "/", name, NULL);
}

static void add_digests(void *key, void *digests, void *set)
{
    for (char **digest = digests; *digest; digest++)
        g_hash_table_add(set, *digest);
}

void holds_list(GHashTable *digests)
{
    g_hash_table_foreach(by_owner, add_digests, digests);
    g_hash_table_foreach(by_state, add_digests, digests);
}

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
}

void holds_recover(void)
{
    g_auto(GStrv) names = folder_list(HELD_DIR);
    GHashTable *found = table_new();

    for (char **name = names; *name; name++) {
        char *owner = g_uri_unescape_string(*name, NULL) ?: g_strdup(*name);
        g_autofree char *link = link_of(owner);
        g_autofree char *digest = g_file_read_link(link, NULL) ?: g_strdup("");
        g_autoptr(GError) error = NULL;
        g_autoptr(PbSavedManifest) manifest = vault_fetch_manifest(digest, NULL, &error);

        if (error)
            log_error("the state that %s holds: %s", owner, error->message);
        g_hash_table_insert(found, owner, digests_of(digest, manifest));
    }
    g_clear_pointer(&by_owner, g_hash_table_unref);
    by_owner = found;
    by_state = by_state ?: table_new();
}

static bool sync_holds(void *unused, GError **err)
{
    return path_sync(HELD_DIR, err);
}

bool vault_hold(const char *owner, const char *digest, GError **err)
{
    g_autoptr(PbSavedManifest) manifest = vault_fetch_manifest(digest, NULL, err);
    g_autofree char *draft = vault_scratch();
    g_autofree char *link = link_of(owner);

    if (!manifest)
        return false;
    if (symlink(digest, draft) < 0 || rename(draft, link) < 0) {
        error_set_errno(err, "hold the saved state of %s", owner);
        unlink(draft);
        return false;
    }
    g_hash_table_insert(by_owner, g_strdup(owner), digests_of(digest, manifest));
    return fiber_offload(sync_holds, NULL, err);
}

void vault_release(const char *owner)
{
    g_autofree char *link = link_of(owner);

    if (g_hash_table_remove(by_owner, owner)) {
        unlink(link);
        shelf_trim_soon();
    }
}

void holds_pin(const char *digest, const PbSavedManifest *manifest)
{
    g_hash_table_insert(by_state, g_strdup(digest), digests_of(digest, manifest));
}

void holds_unpin(const char *digest)
{
    g_hash_table_remove(by_state, digest);
}
