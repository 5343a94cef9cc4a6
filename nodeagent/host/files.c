#include "nodeagent/host/files.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "common/base/fd.h"

bool folder_make(const char *path, unsigned mode, GError **err)
{
    return (g_mkdir_with_parents(path, 0755) == 0 && chmod(path, mode) == 0) ||
           fail_errno(err, "make the folder %s", path);
}

GStrv folder_list(const char *path)
{
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *name; folder && (name = g_dir_read_name(folder));)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk)
{
    (void)remove(path);
    return 0;
}

void remove_matching(const char *format, ...)
{
    glob_t found = { 0 };
    va_list args;

    va_start(args, format);
    g_autofree char *pattern = g_strdup_vprintf(format, args);
    va_end(args);
    glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        nftw(found.gl_pathv[i], remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
    globfree(&found);
}

bool path_sync(const char *path, GError **err)
{
    scoped_fd int fd = open(path, O_RDONLY | O_CLOEXEC);

    return (fd >= 0 && fsync(fd) == 0) || fail_errno(err, "sync %s", path);
}

static bool copy_extents(int from, int to)
{
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(from, at, SEEK_HOLE);

        if (end < 0 || lseek(to, at, SEEK_SET) < 0)
            return false;
        while (at < end)
            if (sendfile(to, from, &at, end - at) <= 0)
                return false;
    }
    return errno == ENXIO && ftruncate(to, lseek(from, 0, SEEK_END)) == 0;
}

bool copy_sparse(const char *from, const char *to, GError **err)
{
    scoped_fd int source = open(from, O_RDONLY | O_CLOEXEC);
    scoped_fd int target =
        source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    return (target >= 0 && copy_extents(source, target)) || fail_errno(err, "copy %s", from);
}

void *message_read(const char *path, const ProtobufCMessageDescriptor *type, GError **err)
{
    char *data;
    size_t size;

    if (!g_file_get_contents(path, &data, &size, err))
        return NULL;
    g_autoptr(GBytes) bytes = g_bytes_new_take(data, size);
    return pb_unpack(type, bytes, err);
}
