#include "common/tree/path.h"

#include <dirent.h>
#include <errno.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "common/base/marks.h"

#define LINKS_MAX 40

static const struct {
    int cause;
    enum code code;
    const char *remedy;
} causes[] = {
    { ENOENT, CODE_NOT_FOUND },
    { EEXIST, CODE_ALREADY_EXISTS },
    { EACCES, CODE_PERMISSION_DENIED },
    { EPERM, CODE_PERMISSION_DENIED },
    { EROFS, CODE_PERMISSION_DENIED,
      "; choose another folder, or create a hardened sandbox with --workdir /workspace" },
    { ENOSPC, CODE_RESOURCE_EXHAUSTED, "; remove some files, or use a larger disk" },
    { EDQUOT, CODE_RESOURCE_EXHAUSTED },
    { EFBIG, CODE_RESOURCE_EXHAUSTED },
    { ENOMEM, CODE_RESOURCE_EXHAUSTED },
    { EMFILE, CODE_RESOURCE_EXHAUSTED },
    { ENAMETOOLONG, CODE_INVALID_ARGUMENT },
    { EINVAL, CODE_INVALID_ARGUMENT },
    { EXDEV, CODE_FAILED_PRECONDITION, "; the two are on different mounts, so run mv instead" },
    { ELOOP, CODE_FAILED_PRECONDITION, "; a link is in the way" },
    { EIO, CODE_INTERNAL },
};

void error_set_file(GError **err, const char *verb, const char *path)
{
    int cause = errno;
    enum code code = CODE_FAILED_PRECONDITION;
    const char *remedy = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if (causes[i].cause == cause) {
            code = causes[i].code;
            remedy = causes[i].remedy;
        }
    }
    error_set(err, code, FILE_ERROR "%s %.1000s: %s%s", verb, path, g_strerror(cause),
              remedy ?: "");
}

static int open_resolving(int folder, const char *path, int flags, uint64_t resolve)
{
    struct open_how how = {
        .flags = flags | O_CLOEXEC,
        .mode = flags & O_CREAT ? 0666 : 0,
        .resolve = resolve,
    };

    return (int)syscall(SYS_openat2, folder, *path ? path : ".", &how, sizeof how);
}

int open_followed(int folder, const char *path, int flags)
{
    return open_resolving(folder, path, flags, RESOLVE_NO_MAGICLINKS);
}

int open_beneath(int root, const char *path, int flags)
{
    return open_resolving(root, path, flags, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

int make_folders(int (*opener)(int, const char *, int), int root, const char *path)
{
    int fd = opener(root, path, O_PATH | O_DIRECTORY);

    if (fd >= 0 || errno != ENOENT)
        return fd;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    fd = opener(root, *path == '/' ? "/" : "", O_PATH | O_DIRECTORY);
    for (char **name = names; *name && fd >= 0; name++) {
        scoped_fd int parent = fd;

        fd = opener(parent, *name, O_PATH | O_DIRECTORY);
        if (fd < 0 && errno == ENOENT && (mkdirat(parent, *name, 0777) == 0 || errno == EEXIST))
            fd = opener(parent, *name, O_PATH | O_DIRECTORY);
    }
    return fd;
}

static bool place_step(place *self, const char *path, bool make)
{
    g_autofree char *trimmed = g_strdup(path);
    scoped_fd int from = g_steal_fd(&self->folder);
    int start = from < 0 ? AT_FDCWD : from;

    for (size_t end = strlen(trimmed); end > 1 && trimmed[end - 1] == '/'; end--)
        trimmed[end - 1] = '\0';
    const char *name = tree_name(trimmed);
    g_autofree char *parent = g_strndup(trimmed, name - trimmed);
    g_free(self->name);
    self->name = g_strdup(*name ? name : ".");
    self->folder = make ? make_folders(open_followed, start, parent)
                        : open_followed(start, parent, O_PATH | O_DIRECTORY);
    return self->folder >= 0;
}

bool place_find(place *self, const char *path, enum place_flags flags)
{
    if (!place_step(self, path, flags & PLACE_MAKE))
        return false;
    for (int links = 0; links < LINKS_MAX; links++) {
        g_autofree char *target =
            flags & PLACE_FOLLOW ? link_target(self->folder, self->name) : NULL;

        if (!target)
            return true;
        if (!place_step(self, target, flags & PLACE_MAKE))
            return false;
    }
    errno = ELOOP;
    return false;
}

void place_clear(place *self)
{
    fd_close(&self->folder);
    g_clear_pointer(&self->name, g_free);
}

int parents_open(struct parents *self, const char *path, bool make)
{
    g_autofree char *parent = tree_parent(path);

    if (g_strcmp0(parent, self->path) == 0)
        return self->fd;
    parents_clear(self);
    self->fd = make ? make_folders(open_beneath, self->root, parent)
                    : open_beneath(self->root, parent, O_PATH | O_DIRECTORY);
    if (self->fd >= 0)
        self->path = g_steal_pointer(&parent);
    return self->fd;
}

void parents_clear(struct parents *self)
{
    if (self->path)
        fd_close(&self->fd);
    g_clear_pointer(&self->path, g_free);
}

static bool is_tree_path(const char *path)
{
    for (int depth = 0; depth < TREE_DEPTH_MAX; depth++) {
        size_t length = strcspn(path, "/");

        if (length > NAME_MAX || (length <= 2 && strspn(path, ".") == length))
            return false;
        if (!path[length])
            return true;
        path += length + 1;
    }
    return false;
}

char *tree_path(const ProtobufCBinaryData *bytes, GError **err)
{
    if (!bytes->len)
        return g_strdup("");
    g_autofree char *path = g_strndup((const char *)bytes->data, MIN(bytes->len, PATH_MAX - 1));
    if (strlen(path) == bytes->len && is_tree_path(path))
        return g_steal_pointer(&path);
    fail(err, CODE_INVALID_ARGUMENT,
         "\"%.200s\" is not a path within a tree: one is relative, has no \".\" or \"..\", and is "
         "under %d bytes and at most %d deep",
         path, PATH_MAX, TREE_DEPTH_MAX);
    return NULL;
}

char *tree_join(const char *folder, const char *name)
{
    return g_strconcat(folder, *folder && *name ? "/" : "", name, NULL);
}

char *tree_parent(const char *path)
{
    const char *slash = strrchr(path, '/');

    return g_strndup(path, slash ? slash - path : 0);
}

const char *tree_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

GPtrArray *folder_names(int folder)
{
    scoped_fd int fd = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    _Alignas(struct dirent64) char buffer[32 << 10];
    ssize_t size = -1;

    while (fd >= 0 && (size = getdents64(fd, buffer, sizeof buffer)) > 0) {
        for (const char *at = buffer; at < buffer + size;) {
            const struct dirent64 *entry = (const void *)at;

            if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
                g_ptr_array_add(names, g_strdup(entry->d_name));
            at += entry->d_reclen;
        }
    }
    return size < 0 ? NULL : g_steal_pointer(&names);
}

char *link_target(int folder, const char *name)
{
    char target[PATH_MAX];
    ssize_t size = readlinkat(folder, name, target, sizeof target);

    return size < 0 ? NULL : g_strndup(target, size);
}
