#include "common/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "common/base/fd.h"

bool file_replace(const char *path, const void *data, ssize_t size, int mode, GError **err)
{
    struct stat old;

    /* GLib would carry an older file's mode over to the new one. */
    if (lstat(path, &old) == 0 && !S_ISREG(old.st_mode))
        return fail(err, CODE_FAILED_PRECONDITION, "%s is not a plain file; name another", path);
    if (fchmodat(AT_FDCWD, path, mode, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
        return fail_errno(err, "replace %s", path);
    return g_file_set_contents_full(
        path, data, size, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, err);
}

bool file_poke(int folder, const char *path, const char *value, GError **err)
{
    scoped_fd int fd = openat(folder, path, O_WRONLY | O_CLOEXEC);

    return (fd >= 0 && write(fd, value, strlen(value)) >= 0) ||
           (err && fail_errno(err, "set %s", path));
}

bool write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

        if (count < 0)
            return false;
        done += count;
    }
    return true;
}
