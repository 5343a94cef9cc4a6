#include "nodeagent/vault/shelf.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/daemon/metrics.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"

#define TRIM_PAUSE_MS 1000
#define TRIM_EVERY_MS 60000
#define DROPPED ".gone"

struct use {
    int64_t seconds;
    struct stat checked; /* zero until it has been */
};

struct shelved {
    const char *digest;
    uint64_t size;
    int64_t used_seconds;
};

struct survey {
    GStrv names;
    GArray *files; /* those that have no other link, as only they free anything */
    int64_t free_bytes;
};

static struct metric cached_bytes = { METRIC_GAUGE, "paddock_node_saved_cache_bytes",
                                      "Parts of saved states in the cache that no disk rests on." };

static struct vault_config config;
static GHashTable *uses; /* by digest */
static struct fiber_lock trimming;
static bool stirred;
static struct waitq stirring;

char *shelf_path(const char *digest)
{
    return g_strconcat(PARTS_DIR "/", digest, NULL);
}

static struct use *use_of(const char *digest)
{
    struct use *use = g_hash_table_lookup(uses, digest);

    if (!use)
        g_hash_table_insert(uses, g_strdup(digest), use = g_new0(struct use, 1));
    return use;
}

void shelf_touch(const char *digest)
{
    use_of(digest)->seconds = time(NULL);
}

bool shelf_is_checked(const char *digest)
{
    g_autofree char *path = shelf_path(digest);
    const struct stat *was = &use_of(digest)->checked;
    struct stat now;

    return lstat(path, &now) == 0 && now.st_ino == was->st_ino && now.st_size == was->st_size &&
           memcmp(&now.st_mtim, &was->st_mtim, sizeof now.st_mtim) == 0;
}

void shelf_note_checked(const char *digest)
{
    g_autofree char *path = shelf_path(digest);

    shelf_touch(digest);
    lstat(path, &use_of(digest)->checked);
}

static int64_t free_bytes(void)
{
    struct statvfs space = { 0 };

    statvfs(PARTS_DIR, &space);
    return (int64_t)(space.f_bavail * space.f_frsize);
}

/* A file's ctime is when a disk last let go of it, and outlasts a restart. */
static bool take_survey(void *arg, GError **err)
{
    struct survey *survey = arg;

    survey->names = folder_list(PARTS_DIR);
    for (char **name = survey->names; *name; name++) {
        g_autofree char *path = shelf_path(*name);
        struct stat info;

        if (lstat(path, &info) == 0 && info.st_nlink == 1)
            g_array_append_val(survey->files,
                               ((struct shelved){ *name, info.st_size, info.st_ctime }));
    }
    survey->free_bytes = free_bytes();
    return true;
}

static int oldest_first(const void *a, const void *b)
{
    int64_t first = ((const struct shelved *)a)->used_seconds;
    int64_t second = ((const struct shelved *)b)->used_seconds;

    return (first > second) - (first < second);
}

static bool erase_dropped(void *unused, GError **err)
{
    remove_matching(SCRATCH_DIR "/*" DROPPED);
    return true;
}

/* Renamed without a wait, so that nothing can come to need it in between. */
static void drop(const char *digest)
{
    g_autofree char *path = shelf_path(digest);
    g_autofree char *dropped = g_strconcat(SCRATCH_DIR "/", digest, DROPPED, NULL);

    (void)rename(path, dropped);
    g_hash_table_remove(uses, digest);
}

static void drop_oldest(GArray *files, int64_t coming, int64_t lacking)
{
    g_autoptr(GHashTable) held = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t total = 0, limit = (int64_t)(config.limit_mib << 20) - coming;

    holds_list(held);
    for (unsigned i = 0; i < files->len; i++) {
        struct shelved *file = &g_array_index(files, struct shelved, i);

        file->used_seconds = MAX(file->used_seconds, use_of(file->digest)->seconds);
        total += (int64_t)file->size;
    }
    g_array_sort(files, oldest_first);
    for (unsigned i = 0; i < files->len && (total > limit || lacking > 0); i++) {
        const struct shelved *file = &g_array_index(files, struct shelved, i);

        if (file->used_seconds + config.recent_seconds > time(NULL) ||
            g_hash_table_contains(held, file->digest))
            continue;
        drop(file->digest);
        total -= (int64_t)file->size;
        lacking -= (int64_t)file->size;
    }
    metric_set(&cached_bytes, (double)total);
}

/* Of a part that was named but never fetched. */
static gboolean is_stale(void *digest, void *use, void *unused)
{
    const struct use *self = use;

    return !self->checked.st_ino && self->seconds + config.recent_seconds < time(NULL);
}

static int64_t lack_of(uint64_t coming, int64_t free)
{
    return (int64_t)(coming + (config.disk_reserve_mib << 20)) - free;
}

static void trim(uint64_t coming)
{
    g_autoptr(GArray) files = g_array_new(FALSE, FALSE, sizeof(struct shelved));
    struct survey survey = { .files = files };

    if (!fiber_lock(&trimming, NULL))
        return;
    fiber_offload(take_survey, &survey, NULL);
    drop_oldest(files, (int64_t)coming,
                lack_of(MAX(coming, config.headroom_mib << 20), survey.free_bytes));
    g_strfreev(survey.names);
    g_hash_table_foreach_remove(uses, is_stale, NULL);
    fiber_offload(erase_dropped, NULL, NULL);
    fiber_unlock(&trimming);
}

bool vault_make_room(uint64_t size, GError **err)
{
    if (lack_of(size, free_bytes()) > 0)
        trim(size);
    int64_t lacking = lack_of(size, free_bytes());

    return lacking <= 0 || fail(err, CODE_RESOURCE_EXHAUSTED,
                                "the node's disk lacks %" G_GINT64_FORMAT
                                " MiB for the saved state; free some space",
                                (lacking >> 20) + 1);
}

void shelf_trim_soon(void)
{
    stirred = true;
    waitq_wake(&stirring);
}

/* Also by the clock, since parts grow old and disks let go of them unannounced. */
static void keep_trim(void *unused)
{
    while (fiber_sleep(TRIM_PAUSE_MS, NULL)) {
        stirred = false;
        trim(0);
        g_auto(fiber_scope) limit = fiber_limit(TRIM_EVERY_MS);
        while (!stirred && waitq_wait(&stirring, NULL))
            continue;
    }
}

void shelf_start(const struct vault_config *given)
{
    config = *given;
    if (uses)
        return;
    uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    fiber_go(keep_trim, NULL);
}
