#include "common/tree/draft.h"

#include <errno.h>
#include <stdio.h>

#include "common/tree/stamp.h"

#define PREFIX ".paddock-"
#define FIRST_PREFIX PREFIX "new-"
#define SUFFIX ".tmp"
#define SECOND 1000000000

static bool create(draft *self, int folder, const char *target, unsigned mode, const char *prefix)
{
    bool made;

    *self = (draft){ folder, -1 };
    do {
        g_snprintf(self->name, sizeof self->name, "%s%08x" SUFFIX, prefix, g_random_int());
        made = target ? symlinkat(target, folder, self->name) == 0
                      : (self->fd = openat(folder, self->name,
                                           O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode)) >= 0;
    } while (!made && errno == EEXIST);
    if (!made)
        *self->name = '\0';
    return made;
}

bool draft_open(draft *self, int folder, unsigned mode)
{
    return create(self, folder, NULL, mode & ACCESSPERMS, PREFIX);
}

bool draft_open_first(draft *self, int folder, unsigned mode)
{
    return create(self, folder, NULL, mode & ACCESSPERMS, FIRST_PREFIX);
}

bool draft_link(draft *self, int folder, const ProtobufCBinaryData *target)
{
    if (!target->len || memchr(target->data, '\0', target->len)) {
        errno = EINVAL;
        return false;
    }
    g_autofree char *text = g_strndup((const char *)target->data, target->len);
    return create(self, folder, text, 0, PREFIX);
}

bool draft_seal(draft *self, unsigned mode, int64_t modified_nanos)
{
    struct timespec times[2] = { { .tv_nsec = UTIME_OMIT },
                                 { modified_nanos / SECOND, modified_nanos % SECOND } };
    struct stat status;

    if (times[1].tv_nsec < 0)
        times[1] = (struct timespec){ times[1].tv_sec - 1, times[1].tv_nsec + SECOND };
    if (self->fd < 0)
        return true;
    /* Looking costs far less than a change, which goes through the journal. */
    return fstat(self->fd, &status) == 0 &&
           ((status.st_mode & ALLPERMS) == mode || fchmod(self->fd, mode) == 0) &&
           (!modified_nanos || futimens(self->fd, times) == 0);
}

uint64_t draft_commit(draft *self, const char *name)
{
    struct stat before;
    struct stat after;

    /* Some file systems report a failed write only at the close. */
    if ((self->fd >= 0 && close(g_steal_fd(&self->fd)) < 0) ||
        fstatat(self->folder, self->name, &before, AT_SYMLINK_NOFOLLOW) < 0 ||
        renameat(self->folder, self->name, self->folder, name) < 0)
        return 0;
    *self->name = '\0';
    /* Renaming changes the stamp, but so may somebody else by now. */
    if (fstatat(self->folder, name, &after, AT_SYMLINK_NOFOLLOW) < 0)
        return STAMP_UNKNOWN;
    before.st_ctim = after.st_ctim;
    return stamp_of(&before);
}

void draft_clear(draft *self)
{
    if (!*self->name)
        return;
    fd_close(&self->fd);
    unlinkat(self->folder, self->name, 0);
    *self->name = '\0';
}

bool is_draft_name(const char *name)
{
    return g_str_has_prefix(name, PREFIX) && g_str_has_suffix(name, SUFFIX);
}

bool is_first_draft_name(const char *name)
{
    return g_str_has_prefix(name, FIRST_PREFIX);
}

mode_t current_umask(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return mask;
}
