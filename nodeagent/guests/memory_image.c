#include "nodeagent/guests/memory_image.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "nodeagent/guests/accelerator.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/host/files.h"
#include "nodeagent/host/slots.h"

#define MEMORY_DIR IMAGES_DIR "/memory"
#define UNFINISHED ".new"
#define IMAGES_KEPT 12
#define LOCK_POLL_MS 50
#define SETTLE_MS 500
#define CONSOLE_TAIL 1500

/*
 * A shared lock on the folder keeps it; an exclusive one is for making or evicting it. The devices
 * file gets its name last, so it marks a whole image.
 */
struct memory_image {
    struct size_class class;
    char *path;
    int folder;
};

static char *file_of(const memory_image *self, const char *name)
{
    return g_strconcat(self->path, name, NULL);
}

/* Named for all that decides whether it loads, and what is in it. */
static char *path_of(const struct size_class *class)
{
    const struct boot_files *boot = catalog_boot_files();
    g_autofree char *xml = domain_xml(&(struct domain_plan){
        .shape = class->shape,
        .origin = VM_SOURCE,
        .boot = boot,
        .image = "",
        .name = "",
        .disk = "",
        .tap = "",
        .channel = "",
    });
    g_autofree char *host = accelerator_fingerprint(class->shape.kvm);
    g_autofree char *all = g_strdup_printf("%s %s %s %s %u", xml, boot->digest,
                                           class->shape.template->warm, host, class->disk_mib);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, all, -1);

    return g_strdup_printf(MEMORY_DIR "/%.32s", digest);
}

struct capture {
    const memory_image *image;
    const disk *disk;
};

static bool seal(void *arg, GError **err)
{
    const struct capture *capture = arg;
    const memory_image *self = capture->image;
    g_autofree char *disk_copy = file_of(self, IMAGE_DISK);
    g_autofree char *unfinished = file_of(self, IMAGE_DEVICES UNFINISHED);
    g_autofree char *devices = file_of(self, IMAGE_DEVICES);
    g_autofree char *ram = file_of(self, IMAGE_RAM);
    const char *const files[] = { ram, disk_copy, unfinished };

    if (!copy_sparse(capture->disk->path, disk_copy, err))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        if (chown(files[i], 0, 0) < 0 || chmod(files[i], 0444) < 0)
            return fail_errno(err, "seal %s", files[i]);
        if (!path_sync(files[i], err))
            return false;
    }
    if (fchown(self->folder, 0, 0) < 0 || rename(unfinished, devices) < 0)
        return fail_errno(err, "seal %s", self->path);
    return true;
}

static void log_console(const memory_image *self)
{
    g_autofree char *path = file_of(self, IMAGE_CONSOLE);
    g_autofree char *text = NULL;
    size_t size;

    if (g_file_get_contents(path, &text, &size, NULL))
        log_error("the guest's console ends: %s", text + size - MIN(size, CONSOLE_TAIL));
}

static bool make(const memory_image *self, GError **err)
{
    const struct size_class *class = &self->class;
    const struct template *template = class->shape.template;
    g_autofree char *devices = file_of(self, IMAGE_DEVICES UNFINISHED);
    g_auto(guest) source = { 0 };

    log_info("making a memory image: %u vCPUs, %u MiB", class->shape.vcpus,
             class->shape.memory_mib);
    if (fchown(self->folder, 0, 0) < 0)
        return fail_errno(err, "take back %s", self->path);
    remove_matching("%s/*", self->path);
    if (!(source.disk = disk_format(class->disk_mib, err)) ||
        !(source.vm = vm_start(&class->shape, VM_SOURCE, self->path, source.disk, err)) ||
        !guest_rehearse(source.vm, template, class->disk_mib, template->warm, err) ||
        /* Otherwise each clone would write the same pages, and finish the same chores. */
        !guest_flush(source.vm, false, err) || !fiber_sleep(SETTLE_MS, err) ||
        !vm_save_devices(source.vm, devices, err)) {
        log_console(self);
        return fail_within(err, "boot the template: ");
    }
    int slot = vm_slot(source.vm);

    g_clear_pointer(&source.vm, vm_stop);
    /* Until they are sealed, the files are that uid's. */
    slot_hold(slot);
    bool ok = fiber_offload(seal, &(struct capture){ self, source.disk }, err);
    slot_release(slot);
    return ok;
}

/* Each new size costs a boot, and tenants choose the sizes: they may take one core, not all. */
static bool make_in_turn(const memory_image *self, GError **err)
{
    static struct fiber_lock making;

    if (!fiber_lock(&making, err))
        return false;
    bool ok = make(self, err);
    fiber_unlock(&making);
    return ok;
}

static int64_t last_used(const char *name)
{
    g_autofree char *path = g_build_filename(MEMORY_DIR, name, NULL);
    struct stat info;

    return stat(path, &info) == 0 ? info.st_mtime : 0;
}

static int latest_first(const void *a, const void *b)
{
    int64_t first = last_used(*(char *const *)a);
    int64_t second = last_used(*(char *const *)b);

    return (first < second) - (first > second);
}

/* Running clones keep their mapping of an image that is removed. */
static bool evict(void *unused, GError **err)
{
    g_auto(GStrv) names = folder_list(MEMORY_DIR);
    size_t count = g_strv_length(names);

    qsort(names, count, sizeof *names, latest_first);
    for (size_t i = IMAGES_KEPT; i < count; i++) {
        g_autofree char *path = g_build_filename(MEMORY_DIR, names[i], NULL);
        scoped_fd int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (flock(folder, LOCK_EX | LOCK_NB) == 0)
            remove_matching("%s{" IMAGE_DEVICES ",}", path);
    }
    return true;
}

void memory_images_recover(void)
{
    g_auto(GStrv) names = folder_list(MEMORY_DIR);

    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(MEMORY_DIR, *name, NULL);
        struct stat info;
        scoped_fd int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

        if (flock(folder, LOCK_EX | LOCK_NB) == 0 && fstat(folder, &info) == 0 && info.st_uid &&
            info.st_nlink)
            remove_matching("%s", path);
    }
}

static bool is_whole(const memory_image *self)
{
    return faccessat(self->folder, "." IMAGE_DEVICES, F_OK, 0) == 0;
}

static bool is_evicted(const memory_image *self)
{
    struct stat info;

    return fstat(self->folder, &info) < 0 || info.st_nlink == 0;
}

static bool find_or_make(memory_image *self, GError **err)
{
    do {
        fd_close(&self->folder);
        /* Some are of tenants' own templates, so no guest's uid may list them. */
        if (!folder_make(MEMORY_DIR, 0711, err) || !folder_make(self->path, 0755, err))
            return false;
        self->folder = open(self->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (flock(self->folder, LOCK_SH | LOCK_NB) == 0 && is_whole(self))
            return futimens(self->folder, NULL) == 0 || fail_errno(err, "touch %s", self->path);
        if (flock(self->folder, LOCK_EX | LOCK_NB) == 0 && !is_evicted(self) && !is_whole(self)) {
            if (!make_in_turn(self, err)) {
                remove_matching("%s", self->path);
                return false;
            }
            fiber_offload(evict, NULL, NULL);
        }
        fd_close(&self->folder);
    } while (fiber_sleep(LOCK_POLL_MS, err));
    return false;
}

bool memory_image_exists(const struct size_class *class)
{
    g_autofree char *path = path_of(class);
    g_autofree char *devices = g_strconcat(path, IMAGE_DEVICES, NULL);

    return access(devices, F_OK) == 0;
}

memory_image *memory_image_open(const struct size_class *class, GError **err)
{
    g_autoptr(memory_image) self = g_rc_box_new(memory_image);

    *self = (memory_image){ .class = *class, .path = path_of(class), .folder = -1 };
    return find_or_make(self, err) ? g_steal_pointer(&self) : NULL;
}

static void clear_image(void *arg)
{
    memory_image *self = arg;

    fd_close(&self->folder);
    g_free(self->path);
}

memory_image *memory_image_ref(memory_image *self)
{
    return g_rc_box_acquire(self);
}

void memory_image_close(memory_image *self)
{
    g_rc_box_release_full(self, clear_image);
}

bool memory_image_clone(const memory_image *self, unsigned weight, guest *out, GError **err)
{
    g_autofree char *source = file_of(self, IMAGE_DISK);
    g_autoptr(disk) copy = disk_copy(source, err);
    struct vm_shape shape = self->class.shape;

    shape.weight = weight;
    vm *clone = copy ? vm_start(&shape, VM_CLONE, self->path, copy, err) : NULL;

    if (!clone)
        return false;
    *out = (guest){ clone, g_steal_pointer(&copy) };
    return true;
}
