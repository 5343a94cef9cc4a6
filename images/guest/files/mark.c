#include "images/guest/files/mark.h"

#include <errno.h>
#include <sys/xattr.h>

#include "common/tree/path.h"

#define ATTRIBUTE "user.paddock.marks.v1"
#define OWNERS_MAX 64

/* The latest comes first. */
struct marks {
    size_t length;
    struct slot {
        uint64_t owner;
        uint64_t count;
    } slots[OWNERS_MAX];
};

/* Returns the owner's place, which is the length if it has none. */
static size_t load(struct marks *self, int folder, uint64_t owner, bool *supported)
{
    ssize_t size = fgetxattr(folder, ATTRIBUTE, self->slots, sizeof self->slots);
    size_t at = 0;

    *supported = size >= 0 || errno != ENOTSUP;
    self->length = size < 0 ? 0 : (size_t)size / sizeof *self->slots;
    while (at < self->length && self->slots[at].owner != owner)
        at++;
    return at;
}

uint64_t mark_count(int folder, const PbSyncMark *mark)
{
    scoped_fd int fd = open_beneath(folder, "", O_RDONLY | O_DIRECTORY);
    struct marks marks;
    bool supported;
    size_t at = load(&marks, fd, mark->owner, &supported);

    return !supported ? mark->count : at < marks.length ? marks.slots[at].count : 0;
}

bool mark_advance(const char *path, const PbSyncMark *mark, GError **err)
{
    static GMutex lock;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) held = g_mutex_locker_new(&lock);
    scoped_fd int fd = open_followed(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    struct marks marks;
    bool supported;

    if (fd < 0)
        return fail_file(err, "mark", path);
    size_t at = load(&marks, fd, mark->owner, &supported);
    if (!supported || (at < marks.length ? marks.slots[at].count : 0) + 1 != mark->count)
        return true;
    at = MIN(at, OWNERS_MAX - 1);
    memmove(marks.slots + 1, marks.slots, at * sizeof *marks.slots);
    marks.slots[0] = (struct slot){ mark->owner, mark->count };
    size_t size = MAX(marks.length, at + 1) * sizeof *marks.slots;
    return fsetxattr(fd, ATTRIBUTE, marks.slots, size, 0) == 0 || fail_file(err, "mark", path);
}
