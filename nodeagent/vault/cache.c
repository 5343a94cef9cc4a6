/* Getting parts into the cache, from a capture or from the store. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/hex.h"
#include "common/base/random.h"
#include "common/daemon/log.h"
#include "common/loop/fiber.h"
#include "nodeagent/content/root.h"
#include "nodeagent/host/digest.h"
#include "nodeagent/host/files.h"
#include "nodeagent/vault/shelf.h"

#define SCRATCH_ID_BYTES 10
/* A store that hangs must not take all the threads that the node's other calls need. */
#define DOWNLOADS_MAX 16

/* Each is one part's way into the cache, and is done on a thread. */
struct arrival {
    const char *from; /* a scratch file */
    char *digest;
    uint64_t size;
    struct space space;
    bool is_manifest;
};

static GList *arriving; /* digests */
static unsigned downloads;
static struct waitq arrived;

bool vault_open(const struct vault_config *config, GError **err)
{
    remove_matching(SCRATCH_DIR "/*");
    if (!folder_make(VAULT_DIR, 0700, err) || !folder_make(PARTS_DIR, 0700, err) ||
        !folder_make(SCRATCH_DIR, 0700, err) || !folder_make(HELD_DIR, 0700, err))
        return false;
    shelf_start(config);
    holds_recover();
    return true;
}

char *vault_scratch(void)
{
    return random_id(SCRATCH_DIR "/", SCRATCH_ID_BYTES);
}

static bool measure(void *arg, GError **err)
{
    struct arrival *part = arg;
    scoped_fd int fd = open(part->from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0)
        return fail_errno(err, "read %s", part->from);
    part->size = lseek(fd, 0, SEEK_END);
    part->digest = file_digest(fd, err);
    return part->digest != NULL;
}

/* A guest's QEMU may have written it, and must not be able to again. */
static bool shelve(void *arg, GError **err)
{
    const struct arrival *part = arg;
    g_autofree char *path = shelf_path(part->digest);
    scoped_fd int fd = open(part->from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

    if (fd < 0 || fchown(fd, 0, 0) < 0 || fchmod(fd, 0444) < 0 || fsync(fd) < 0 ||
        rename(part->from, path) < 0)
        return fail_errno(err, "keep a part in the node's cache");
    return path_sync(PARTS_DIR, err);
}

static bool erase(void *path, GError **err)
{
    return unlink(path) == 0;
}

PbPart *vault_keep(const char *path, bool shared, GError **err)
{
    struct arrival arrival = { path };
    bool ok = fiber_offload(measure, &arrival, err);
    g_autofree char *digest = arrival.digest;
    PbPart part = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Part)), digest, arrival.size, shared };

    if (ok)
        shelf_touch(digest);
    /* A copy that is there stays, since guests share its pages. */
    if (!ok || shelf_is_checked(digest) || !(ok = fiber_offload(shelve, &arrival, err)))
        fiber_offload(erase, (void *)path, NULL);
    if (!ok)
        return NULL;
    shelf_note_checked(digest);
    shelf_trim_soon();
    return pb_copy(&part);
}

static bool check_digest(const char *digest, GError **err)
{
    return is_sha256(digest) || fail(err, CODE_DATA_LOSS, "a saved state names a part wrongly");
}

static bool sync_parts(void *unused, GError **err)
{
    return path_sync(PARTS_DIR, err);
}

bool vault_relink(const PbPart *part, const char *path, GError **err)
{
    if (!check_digest(part->digest, err))
        return false;
    g_autofree char *own = shelf_path(part->digest);

    shelf_touch(part->digest);
    if (link(path, own) < 0)
        return errno == EEXIST || fail_errno(err, "put %s back in the node's cache", path);
    return fiber_offload(sync_parts, NULL, err);
}

static bool write_scratch(const char *path, GBytes *bytes, GError **err)
{
    scoped_fd int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);

    for (ssize_t count = 0; fd >= 0 && count >= 0; data += count, size -= count)
        if (!size || (count = write(fd, data, size)) < 0)
            break;
    return (fd >= 0 && !size) || fail_errno(err, "write a saved state to the node's disk");
}

static bool copy_from_store(const struct arrival *part, GError **err)
{
    if (part->is_manifest) {
        g_autoptr(GBytes) manifest = root_get(&part->space, part->digest, err);

        return manifest && write_scratch(part->from, manifest, err);
    }
    scoped_fd int fd = open(part->from, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return fd >= 0 ? part_get(&part->space, part->digest, fd, err)
                   : fail_errno(err, "make a file in the node's cache");
}

static bool download(void *arg, GError **err)
{
    const struct arrival *part = arg;
    g_autoptr(GError) error = NULL;

    if (copy_from_store(part, &error) && shelve(arg, &error))
        return true;
    unlink(part->from);
    return is_lost(error)
               ? fail(err, CODE_DATA_LOSS,
                      "the saved state cannot be used: %s; use another, or ask an operator to "
                      "check that all nodes share one store and to bring that object back",
                      error->message)
               : fail_with(err, error);
}

/* Gives what is wrong with the node's own copy, or NULL. */
static const char *examine(const char *digest, const char *path)
{
    struct arrival own = { path };

    if (shelf_is_checked(digest))
        return NULL;
    if (access(path, F_OK) < 0)
        return "is not on this node";
    fiber_offload(measure, &own, NULL);
    g_autofree char *found = own.digest;
    if (g_strcmp0(found, digest) == 0)
        return NULL;
    log_error("the cached part %s is damaged", digest);
    return "is damaged on this node";
}

static bool obtain(const PbPart *part, bool is_manifest, const PbSavedKeys *keys, const char *path,
                   GError **err)
{
    const char *fault = examine(part->digest, path);
    g_autofree char *scratch = fault ? vault_scratch() : NULL;
    struct arrival arrival = { scratch, part->digest, .is_manifest = is_manifest };

    if (!fault)
        return true;
    if (!space_open(&arrival.space, keys, part->shared, NULL))
        return fail(err, CODE_DATA_LOSS, "part %s of the saved state %s", part->digest, fault);
    shelf_trim_soon();
    while (downloads == DOWNLOADS_MAX)
        if (!waitq_wait(&arrived, err))
            return false;
    downloads++;
    bool ok = fiber_check(err) && vault_make_room(part->size, err) &&
              fiber_offload(download, &arrival, err);
    downloads--;
    return ok;
}

static char *fetch(const PbPart *part, bool is_manifest, const PbSavedKeys *keys, GError **err)
{
    if (!check_digest(part->digest, err))
        return NULL;
    g_autofree char *path = shelf_path(part->digest);

    while (g_list_find_custom(arriving, part->digest, (GCompareFunc)strcmp))
        if (!waitq_wait(&arrived, err))
            return NULL;
    shelf_touch(part->digest);
    arriving = g_list_prepend(arriving, part->digest);
    bool ok = obtain(part, is_manifest, keys, path, err);
    arriving = g_list_remove(arriving, part->digest);
    waitq_wake(&arrived);
    if (ok)
        shelf_note_checked(part->digest);
    return ok ? g_steal_pointer(&path) : NULL;
}

char *vault_fetch(const PbPart *part, const PbSavedKeys *keys, GError **err)
{
    return fetch(part, false, keys, err);
}

struct draft {
    const char *path;
    GBytes *bytes;
};

static bool write_draft(void *arg, GError **err)
{
    const struct draft *draft = arg;

    if (write_scratch(draft->path, draft->bytes, err))
        return true;
    unlink(draft->path);
    return false;
}

PbPart *vault_keep_bytes(GBytes *bytes, GError **err)
{
    g_autofree char *path = vault_scratch();

    return fiber_offload(write_draft, &(struct draft){ path, bytes }, err)
               ? vault_keep(path, false, err)
               : NULL;
}

char *vault_keep_manifest(const PbSavedManifest *manifest, GError **err)
{
    g_autoptr(GBytes) bytes = pb_pack(manifest);
    g_autoptr(PbPart) part = vault_keep_bytes(bytes, err);

    /* Its first parts may have been kept long before its last. */
    for (size_t i = 0; i < manifest->n_parts; i++)
        shelf_touch(manifest->parts[i]->digest);
    return part ? g_strdup(part->digest) : NULL;
}

PbSavedManifest *vault_fetch_manifest(const char *digest, const PbSavedKeys *keys, GError **err)
{
    PbPart part = { PROTOBUF_C_MESSAGE_INIT(PB_TYPE(Part)), (char *)digest };
    g_autofree char *path = fetch(&part, true, keys, err);
    g_autoptr(GMappedFile) file = path ? g_mapped_file_new(path, FALSE, err) : NULL;
    g_autoptr(GBytes) bytes = file ? g_mapped_file_get_bytes(file) : NULL;
    PbSavedManifest *manifest = bytes ? pb_unpack(PB_TYPE(SavedManifest), bytes, err) : NULL;

    for (size_t i = 0; manifest && i < manifest->n_parts; i++)
        shelf_touch(manifest->parts[i]->digest);
    return manifest;
}
