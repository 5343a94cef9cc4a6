#include "nodeagent/guests/note.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/fd.h"
#include "common/base/file.h"
#include "nodeagent/guests/machine.h"
#include "nodeagent/guests/vm_private.h"
#include "nodeagent/host/files.h"
#include "nodeagent/storage/drives.h"

#define NOTE_FILE "note"
#define NOTE_VERSION 1

static char *identity_of(int file)
{
    struct stat info = { 0 };

    fstat(file, &info);
    return g_strdup_printf("%ju-%jd.%ld", (uintmax_t)info.st_ino, (intmax_t)info.st_mtim.tv_sec,
                           info.st_mtim.tv_nsec);
}

int image_stamp_open(const PbImageStamp *stamp)
{
    scoped_fd int file = stamp ? open(stamp->path, O_RDONLY | O_CLOEXEC) : -1;
    g_autofree char *identity = file < 0 ? NULL : identity_of(file);

    return identity && g_str_equal(identity, stamp->identity) ? g_steal_fd(&file) : -1;
}

bool image_stamp_link(const PbImageStamp *stamp, const disk *owner, GError **err)
{
    g_autofree char *ram = drives_file(owner->id, &IMAGE_RAM[1]);

    return symlink(stamp->path, ram) == 0 || fail_errno(err, "link a memory image");
}

PbGuestNote *vm_note(vm *self)
{
    return self->note;
}

int vm_image_ram(const vm *self)
{
    return self->image_ram;
}

/* Not synced: it matters only while QEMU runs. */
bool vm_keep_note(vm *self, GError **err)
{
    g_autofree char *path = drives_file(self->disk_id, NOTE_FILE);
    g_autofree char *unfinished = g_strconcat(path, ".new", NULL);
    g_autoptr(GBytes) bytes = pb_pack(self->note);
    scoped_fd int fd = open(unfinished, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    return (fd >= 0 && write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) &&
            rename(unfinished, path) == 0) ||
           fail_errno(err, "write %s", path);
}

bool note_begin(vm *self, const struct vm_shape *shape, const char *image, GError **err)
{
    PbGuestNote note = PB_INIT(GuestNote);
    PbSavedMemory memory = PB_INIT(SavedMemory);
    PbImageStamp stamp = PB_INIT(ImageStamp);
    g_autofree char *ram = image ? g_strconcat(image, IMAGE_RAM, NULL) : NULL;

    if (ram && (self->image_ram = open(ram, O_RDONLY | O_CLOEXEC)) < 0)
        return fail_errno(err, "open %s", ram);
    g_autofree char *identity = ram ? identity_of(self->image_ram) : NULL;
    stamp.path = ram;
    stamp.identity = identity;
    memory.image = ram ? &stamp : NULL;
    memory.machine = (PbMachineKind *)machine_kind(shape->kvm);
    memory.vcpus = shape->vcpus;
    memory.memory_mib = shape->memory_mib;
    note.version = NOTE_VERSION;
    note.memory = &memory;
    self->note = pb_copy(&note);
    return vm_keep_note(self, err);
}

PbGuestNote *note_read(const char *disk_id)
{
    g_autofree char *path = drives_file(disk_id, NOTE_FILE);
    g_autoptr(PbGuestNote) found = message_read(path, PB_TYPE(GuestNote), NULL);

    return found && found->version == NOTE_VERSION ? g_steal_pointer(&found) : NULL;
}

void note_recover(vm *self)
{
    PbGuestNote none = PB_INIT(GuestNote);

    none.version = NOTE_VERSION;
    self->note = note_read(self->disk_id) ?: pb_copy(&none);
    self->image_ram = image_stamp_open(self->note->memory ? self->note->memory->image : NULL);
}

void note_remove(const char *disk_id)
{
    remove_matching(DRIVES_DIR "/%s{/" NOTE_FILE "," IMAGE_RAM "," IMAGE_DEVICES "}", disk_id);
}
