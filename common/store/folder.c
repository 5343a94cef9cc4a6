/* The store in a folder. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/fd.h"
#include "common/base/random.h"
#include "common/store/backend.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY)
#define DRAFT_BYTES 12
#define DRAFT_STALE_SECONDS (24 * 3600)

static int root = -1;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

static bool open_folder(const char *folder, GError **err)
{
    g_autofree char *parent = g_path_get_dirname(folder);

    fd_close(&root);
    g_mkdir_with_parents(parent, 0755);
    mkdir(folder, 0700);
    root = open(folder, FOLDER_FLAGS | O_CLOEXEC);
    return root >= 0 ||
           fail(err, CODE_FAILED_PRECONDITION,
                "the store %s cannot be opened (%s); an operator must set `store` to a folder that "
                "the cluster shares",
                folder, g_strerror(errno));
}

/* The store's user is less trusted than root, so no link of its making is followed. */
static int open_beneath(int folder, const char *path, int flags)
{
    struct open_how how = { .flags = flags | O_CLOEXEC | O_NONBLOCK,
                            .mode = flags & O_CREAT ? 0400 : 0,
                            .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };

    return (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
}

static void give_as_root_is(int fd)
{
    struct stat info;

    if (fstat(root, &info) == 0)
        (void)!fchown(fd, info.st_uid, info.st_gid);
}

static void give_tree(int folder)
{
    g_autoptr(DIR) entries = fdopendir(open_beneath(folder, ".", FOLDER_FLAGS));

    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        scoped_fd int fd =
            *entry->d_name == '.' ? -1 : open_beneath(folder, entry->d_name, O_RDONLY);

        give_as_root_is(fd);
        give_tree(fd);
    }
}

void store_entrust(uid_t uid, gid_t gid)
{
    struct stat info;

    if (fstat(root, &info) == 0 && info.st_uid == 0 && fchown(root, uid, gid) == 0)
        give_tree(root);
}

static int make_folder(int parent, const char *name)
{
    bool made = mkdirat(parent, name, 0700) == 0;
    int fd = made || errno == EEXIST ? open_beneath(parent, name, FOLDER_FLAGS) : -1;

    if (made) {
        give_as_root_is(fd);
        fsync(parent);
    }
    return fd;
}

static int make_folders(char **parts)
{
    int folder = open_beneath(root, ".", FOLDER_FLAGS);

    for (; folder >= 0 && parts[1]; parts++) {
        scoped_fd int parent = folder;

        folder = make_folder(parent, *parts);
    }
    return folder;
}

static bool write_bytes(GBytes *value, int target)
{
    size_t size;
    const char *data = g_bytes_get_data(value, &size);

    for (ssize_t count; size; data += count, size -= count)
        if ((count = write(target, data, size)) < 0)
            return false;
    return true;
}

/* Losing a race to another put is no failure, but a folder of that name is. */
static bool publish(int folder, const char *draft, const char *name, const char *key, GError **err)
{
    if (linkat(folder, draft, folder, name, 0) < 0) {
        if (errno != EEXIST)
            return fail_errno(err, "put %s in the store", key);
        if (!store_size(key, &(uint64_t){ 0 }, NULL))
            return fail(err, CODE_FAILED_PRECONDITION,
                        "%s in the store is not an object; move it away", key);
    }
    return fsync(folder) == 0 || fail_errno(err, "put %s in the store", key);
}

/* A named draft, because a network file system has no O_TMPFILE. Listings leave drafts out. */
static bool put_new(const char *key, GBytes *value, GError **err)
{
    g_auto(GStrv) parts = g_strsplit(key, "/", 0);
    g_autofree char *draft = random_id(".", DRAFT_BYTES);
    scoped_fd int folder = make_folders(parts);
    scoped_fd int fd = folder < 0 ? -1 : open_beneath(folder, draft, O_WRONLY | O_CREAT | O_EXCL);

    if (fd < 0)
        return fail_errno(err, "put %s in the store", key);
    give_as_root_is(fd);
    bool ok = write_bytes(value, fd) && fsync(fd) == 0
                  ? publish(folder, draft, parts[g_strv_length(parts) - 1], key, err)
                  : fail_errno(err, "put %s in the store", key);
    unlinkat(folder, draft, 0);
    return ok;
}

static int open_object(const char *key, uint64_t *size, GError **err)
{
    scoped_fd int fd = open_beneath(root, key, O_RDONLY);
    struct stat info;

    if (fd < 0 && errno != ENOENT) {
        fail_errno(err, "read %s in the store", key);
        return -1;
    }
    if (fd < 0 || fstat(fd, &info) < 0 || !S_ISREG(info.st_mode)) {
        fail_no_object(key, err);
        return -1;
    }
    *size = info.st_size;
    return g_steal_fd(&fd);
}

static bool size_of(const char *key, uint64_t *size, GError **err)
{
    scoped_fd int fd = open_object(key, size, err);

    return fd >= 0;
}

static GBytes *get(const char *key, size_t most, GError **err)
{
    uint64_t size;
    scoped_fd int fd = open_object(key, &size, err);

    if (fd < 0)
        return NULL;
    if (size > most) {
        fail_oversized(key, err);
        return NULL;
    }
    g_autofree char *data = g_malloc(size);
    for (size_t done = 0; done < size;) {
        ssize_t count = read(fd, data + done, size - done);

        if (count <= 0) {
            fail(err, CODE_INTERNAL, "read %s in the store: %s", key,
                 count ? g_strerror(errno) : "it ends early");
            return NULL;
        }
        done += count;
    }
    return g_bytes_new_take(g_steal_pointer(&data), size);
}

/* False unless it is an object. A writer that is killed leaves its draft. */
static bool examine(int folder, const char *name, struct store_object *object)
{
    struct stat info;

    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return errno != ENOENT;
    if (*name == '.' && S_ISREG(info.st_mode) && info.st_mtime + DRAFT_STALE_SECONDS < time(NULL))
        unlinkat(folder, name, 0);
    object->size = info.st_size;
    object->put_seconds = info.st_mtime;
    return S_ISREG(info.st_mode);
}

static bool list(const char *prefix, bool scan, GArray *into, GError **err)
{
    int fd = open_beneath(root, prefix, FOLDER_FLAGS);

    if (fd < 0)
        return errno == ENOENT || fail_errno(err, "list %s in the store", prefix);
    g_autoptr(DIR) entries = fdopendir(fd);
    for (const struct dirent *entry; entries && (errno = 0, entry = readdir(entries));) {
        struct store_object object = { .put_seconds = G_MAXUINT32 };

        if ((scan && !examine(fd, entry->d_name, &object)) || *entry->d_name == '.')
            continue;
        object.name = g_strdup(entry->d_name);
        g_array_append_val(into, object);
    }
    /* Half a listing would have a sweep delete what the other half still needs. */
    return !errno || fail_errno(err, "list %s in the store", prefix);
}

static bool delete_object(const char *key, GError **err)
{
    g_autofree char *path = g_path_get_dirname(key);
    g_autofree char *name = g_path_get_basename(key);
    scoped_fd int folder = open_beneath(root, path, FOLDER_FLAGS);

    return (folder >= 0 && unlinkat(folder, name, 0) == 0) || errno == ENOENT ||
           fail_errno(err, "delete %s from the store", key);
}

static bool prune(const char *prefix, GError **err)
{
    g_autofree char *path = g_path_get_dirname(prefix);
    g_autofree char *name = g_path_get_basename(prefix);
    scoped_fd int parent = open_beneath(root, path, FOLDER_FLAGS);
    int fd = parent < 0 ? -1 : open_beneath(parent, name, FOLDER_FLAGS);

    if (fd < 0)
        return errno == ENOENT || fail_errno(err, "delete %s from the store", prefix);
    g_autoptr(DIR) entries = fdopendir(fd);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (unlinkat(fd, entry->d_name, 0) < 0 && errno != EISDIR && errno != ENOENT)
            return fail_errno(err, "delete %s/%s from the store", prefix, entry->d_name);
    unlinkat(parent, name, AT_REMOVEDIR);
    return true;
}

const struct store_backend folder_backend = { open_folder, put_new,       get,  size_of,
                                              list,        delete_object, prune };
