#include "nodeagent/templates/scratch.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/screen.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/host/view.h"
#include "nodeagent/sandboxes/capacity.h"
#include "nodeagent/templates/child.h"

#define SCRATCH_DIR PRIVATE_DIR "/imports"
#define RESULT_SIZE_MAX (2 << 20)

struct scratch {
    int slot;
    char *path;
    template_progress_fn progress;
    void *arg;
};

bool scratches_open(GError **err)
{
    remove_matching(SCRATCH_DIR);
    return folder_make(SCRATCH_DIR, 0700, err);
}

scratch *scratch_new(template_progress_fn progress, void *arg, GError **err)
{
    int slot = slot_take(err);

    if (slot == NO_SLOT)
        return NULL;
    g_autoptr(scratch) self = g_new(scratch, 1);
    *self = (scratch){ slot, g_strdup_printf(SCRATCH_DIR "/%d", slot), progress, arg };
    if (mkdir(self->path, 0700) < 0 || chown(self->path, slot_uid(slot), slot_uid(slot)) < 0) {
        fail_errno(err, "make a folder for the import");
        return NULL;
    }
    return g_steal_pointer(&self);
}

static bool erase(void *path, GError **err)
{
    remove_matching("%s", (const char *)path);
    return true;
}

void scratch_free(scratch *self)
{
    if (!self)
        return;
    fiber_offload(erase, self->path, NULL);
    /* A uid that still owns something is not for another tenant. */
    if (!g_file_test(self->path, G_FILE_TEST_EXISTS))
        slot_release(self->slot);
    g_free(self->path);
    g_free(self);
}

/* Whatever a step left under the name, no link is followed and nothing blocks. */
static int open_file(const scratch *self, const char *kind, size_t number, int flags, GError **err)
{
    g_autofree char *path = g_strdup_printf("%s/%s.%zu", self->path, kind, number);
    struct stat info;

    if (flags & O_CREAT)
        unlink(path);
    scoped_fd int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0644);
    if (fd < 0 || fstat(fd, &info) < 0) {
        fail_errno(err, "open the import's %s", kind);
        return -1;
    }
    if (!S_ISREG(info.st_mode)) {
        fail(err, CODE_INTERNAL, "the import's %s is not a file", kind);
        return -1;
    }
    return g_steal_fd(&fd);
}

int scratch_create(const scratch *self, const char *kind, size_t number, GError **err)
{
    return open_file(self, kind, number, O_WRONLY | O_CREAT | O_EXCL, err);
}

int scratch_open(const scratch *self, const char *kind, size_t number, GError **err)
{
    return open_file(self, kind, number, O_RDONLY, err);
}

static void on_line(const char *line, void *arg)
{
    const scratch *self = arg;

    self->progress(line, self->arg);
}

static bool has_room(void *unused, GError **err)
{
    return capacity_has_disk_reserve() ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the node's disk has no room to import the image; free some space");
}

static PbImportResult *read_result(const scratch *self, PbImportStep step, GError **err)
{
    scoped_fd int fd = scratch_open(self, "result", step, err);
    g_autofree char *data = g_malloc(RESULT_SIZE_MAX);
    ssize_t size = fd < 0 ? -1 : read(fd, data, RESULT_SIZE_MAX);

    if (fd < 0)
        return NULL;
    if (size < 0 || size == RESULT_SIZE_MAX) {
        fail(err, CODE_INVALID_ARGUMENT, "the image's config is too large; shorten its ENV");
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(PbImportResult) result = pb_screen(PB_TYPE(ImportResult), bytes, err)
                                           ? pb_unpack(PB_TYPE(ImportResult), bytes, err)
                                           : NULL;
    if (!result || !result->failure)
        return g_steal_pointer(&result);
    g_propagate_error(err, error_from_wire(result->failure->code, result->failure->message));
    return NULL;
}

/* Of the node's environment, it gets only the way to a company's proxy. */
static GStrv environment(void)
{
    static const char *const kept[] = { "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY" };
    GStrv env = g_environ_setenv(NULL, "PATH", "/usr/bin", TRUE);

    for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
        if (g_getenv(kept[i]))
            env = g_environ_setenv(env, kept[i], g_getenv(kept[i]), TRUE);
    return env;
}

PbImportResult *scratch_run(scratch *self, const PbImportJob *job, int archive, GError **err)
{
    g_autoptr(GBytes) packed = pb_pack(job);
    /* It holds a password, so it is in no argument and on no disk. */
    scoped_fd int input = memfd_create("job", MFD_CLOEXEC);
    g_autofree char *uid = g_strdup_printf("%u", slot_uid(self->slot));
    g_auto(GStrv) env = environment();
    const char *argv[] = { "paddock-import", self->path, uid, NULL };
    int status;

    if (pwrite(input, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), 0) < 0) {
        fail_errno(err, "start the import");
        return NULL;
    }
    if (!has_room(NULL, err) ||
        !child_run(&(struct child){ argv, env, input, archive, on_line, has_room, self }, &status,
                   err))
        return NULL;
    if (status == 0)
        return read_result(self, job->step, err);
    fail(err, CODE_INTERNAL,
         "paddock-import ended with status %#x; the image may need more memory than it may use",
         status);
    return NULL;
}
