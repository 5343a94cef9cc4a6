/* The marks that `ensure` leaves. They are on the disk, so they share the fate of its effects. */
#include <errno.h>
#include <fcntl.h>

#include "common/base/fd.h"
#include "images/guest/base/handlers.h"

#define ENSURED_DIR "/var/lib/paddock/ensured"

bool serve_find_mark(const PbMark *request, PbNothing *response, GError **err)
{
    g_autofree char *path = g_build_filename(ENSURED_DIR, request->digest, NULL);

    return access(path, F_OK) == 0 || fail(err, CODE_NOT_FOUND, "there is no such mark");
}

static bool write_mark(void *path, GError **err)
{
    /* First, or a crash could keep the mark and lose what it stands for. */
    sync();
    scoped_fd int fd = g_mkdir_with_parents(ENSURED_DIR, 0755) < 0
                           ? -1
                           : open(path, O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0644);

    return (fd >= 0 && fsync(fd) == 0) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "ensure: the line ran, but its mark cannot be left in " ENSURED_DIR
                " (%s), so the command was not run; make room there, and run it again",
                g_strerror(errno));
}

bool serve_leave_mark(const PbMark *request, PbNothing *response, GError **err)
{
    g_autofree char *path = g_build_filename(ENSURED_DIR, request->digest, NULL);

    return fiber_offload(write_mark, path, err);
}
