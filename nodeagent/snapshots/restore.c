#include <math.h>

#include "common/base/fd.h"
#include "common/base/machine_kind.h"
#include "nodeagent/guests/accelerator.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/machine.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/snapshots/memory.h"
#include "nodeagent/snapshots/pages.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/snapshots/spare.h"
#include "nodeagent/snapshots/state.h"

/* The most that is written into a guest's own memory: of a state's first guest, and of others. */
#define FIRST_COPY_MAX (64 << 20)
#define LATER_COPY_MAX (8 << 20)
#define STARTED_MAX 4096

#define REMEDY "; --disk-only restores its files, without its processes"

struct restore {
    const PbSavedManifest *manifest;
    const PbSavedMemory *memory;
    const PbSavedKeys *keys;
    struct vm_shape shape;
    guest fresh;
    size_t mapped; /* layers; one more may be copied */
    bool maps_image;
};

/* Copying is quicker than making a file to map, but then each fork has pages of its own. */
static size_t count_mapped(const PbSavedMemory *memory)
{
    static GHashTable *started;
    const PbPart *top = memory->layers[memory->n_layers - 1];

    if (!started)
        started = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (g_hash_table_size(started) == STARTED_MAX)
        g_hash_table_remove_all(started);
    bool first = g_hash_table_add(started, g_strdup(top->digest));
    bool copy = memory->n_layers > 1 && top->size <= (first ? FIRST_COPY_MAX : LATER_COPY_MAX);
    return memory->n_layers - copy;
}

static bool image_is_there(const PbSavedMemory *memory)
{
    scoped_fd int ram = image_stamp_open(memory->image);

    return ram >= 0;
}

static bool link_drives(const disk *onto, const PbSavedManifest *manifest, const PbSavedKeys *keys,
                        GError **err)
{
    for (size_t i = 0; i < manifest->n_drives; i++) {
        const PbSavedDrive *drive = manifest->drives[i];

        if (!drive->n_layers)
            return fail(err, CODE_DATA_LOSS, "the saved state's manifest is damaged");
        if (!parts_link(onto, drive->layers, drive->n_layers, keys, err))
            return false;
    }
    return true;
}

static bool lay_drives(const disk *onto, const PbSavedManifest *manifest, const PbSavedKeys *keys,
                       GError **err)
{
    return link_drives(onto, manifest, keys, err) &&
           drives_lay(onto, manifest->drives, manifest->n_drives, err);
}

static bool link_memory(const struct restore *self, GError **err)
{
    const PbSavedMemory *memory = self->memory;
    const disk *owner = self->fresh.disk;
    g_autofree char *devices = drives_file(owner->id, &IMAGE_DEVICES[1]);

    if (!part_link(owner, memory->devices, self->keys, err) ||
        !parts_link(owner, memory->layers + self->maps_image, memory->n_layers - self->maps_image,
                    self->keys, err))
        return false;
    g_autofree char *part = drives_part(owner->id, memory->devices);
    return symlink(part, devices) == 0 || fail_errno(err, "link the saved devices");
}

/* The disk's folder becomes a memory image, and a clone of that waits for its devices. */
static bool start_qemu(struct restore *self, GError **err)
{
    const PbSavedManifest *manifest = self->manifest;
    const PbSavedMemory *memory = self->memory;
    struct spare_kind kind = { self->shape, memory->image, manifest->drives[0]->size };
    guest *fresh = &self->fresh;

    self->mapped = count_mapped(memory);
    self->maps_image = self->mapped == 1 && image_is_there(memory);
    if (self->maps_image && manifest->n_drives == 1 && !memory->torn && spare_take(&kind, fresh))
        return link_drives(fresh->disk, manifest, self->keys, err) && link_memory(self, err) &&
               spare_rebase(*fresh, manifest->drives[0], err);
    if (!(fresh->disk = disk_begin(err)))
        return false;
    g_autofree char *image = drives_file(fresh->disk->id, "");
    return lay_drives(fresh->disk, manifest, self->keys, err) && link_memory(self, err) &&
           (self->maps_image ? image_stamp_link(memory->image, fresh->disk, err)
                             : memory_merge(fresh->disk, memory, self->mapped, err)) &&
           (fresh->vm = vm_start_waiting(&self->shape, image, fresh->disk, memory->torn, err));
}

static bool copy_top_layer(void *arg, GError **err)
{
    const struct restore *self = arg;
    struct guest_ram ram = { vm_pid(self->fresh.vm),
                             .pages = self->memory->memory_mib * PAGES_PER_MIB };
    g_autofree char *path = drives_part(self->fresh.disk->id, self->memory->layers[self->mapped]);

    return vm_find_ram(self->fresh.vm, &ram.address, err) && pages_write_to_guest(path, &ram, err);
}

static bool note_layers(const struct restore *self, GError **err)
{
    PbSavedMemory *noted = vm_note(self->fresh.vm)->memory;

    if (self->maps_image && !image_is_there(self->memory))
        return fail(err, CODE_ABORTED, "a memory image was replaced meanwhile; try again");
    pb_free(noted->image);
    noted->image = self->memory->image ? pb_copy(self->memory->image) : NULL;
    for (size_t i = 0; !self->maps_image && i < self->mapped; i++)
        parts_append(&noted->layers, &noted->n_layers, pb_copy(self->memory->layers[i]));
    return vm_keep_note(self->fresh.vm, err);
}

static bool wake(struct restore *self, const PbPlacement *placement, unsigned weight, GError **err)
{
    const PbSavedMemory *memory = self->memory;
    g_autoptr(GError) error = NULL;

    self->shape =
        (struct vm_shape){ catalog_find(placement->template_digest, err), accelerator_is_kvm(),
                           memory->vcpus, memory->memory_mib, weight };
    if (!self->shape.template || !start_qemu(self, err) || !note_layers(self, err) ||
        (self->mapped < memory->n_layers && !fiber_offload(copy_top_layer, self, err)))
        return false;
    g_autofree char *image = drives_file(self->fresh.disk->id, "");
    if (!vm_load_devices(self->fresh.vm, image, &error))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "this node's QEMU or CPU cannot load the saved memory (%s)" REMEDY,
                    error->message);
    if (guest_reclaim(self->fresh.vm, self->shape.template, placement, &error))
        return true;
    return fiber_check(err) &&
           fail(err, CODE_FAILED_PRECONDITION,
                "the restored guest did not take its new time, seed and address (%s)" REMEDY,
                error->message);
}

static bool check_fit(const PbSavedManifest *manifest, const PbSavedMemory *memory,
                      const PbPlacement *placement, GError **err)
{
    if (!g_str_equal(manifest->template_digest, placement->template_digest) ||
        !drive_find(manifest->drives, manifest->n_drives, 0))
        return fail(err, CODE_INVALID_ARGUMENT, "the saved state is of another template");
    if (!memory)
        return true;
    if (!memory->n_layers || !memory->machine || !memory->devices)
        return fail(err, CODE_DATA_LOSS, "the saved state's manifest is damaged");
    if (memory->vcpus != (uint32_t)ceil(placement->settings->cpus) ||
        memory->memory_mib != placement->settings->memory_mib)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the saved memory is of %u vCPUs and %u MiB, and fits no other size" REMEDY,
                    memory->vcpus, memory->memory_mib);
    return machine_can_load(machine_kind(accelerator_is_kvm()), memory->machine, err);
}

bool snapshot_restore(const PbPlacement *placement, unsigned weight, guest *out, GError **err)
{
    const PbSavedStart *from = placement->saved;
    g_autoptr(PbSavedManifest) manifest = state_open(from->state, from->keys, err);

    if (!manifest)
        return false;
    struct restore self = { manifest, from->disk_only ? NULL : manifest->memory, from->keys };
    if (!check_fit(manifest, self.memory, placement, err))
        return false;
    bool ok = self.memory ? wake(&self, placement, weight, err)
                          : (self.fresh.disk = disk_begin(err)) &&
                                lay_drives(self.fresh.disk, manifest, from->keys, err);
    if (!ok) {
        guest_discard_later(self.fresh);
        return false;
    }
    *out = self.fresh;
    return true;
}

bool snapshot_go_on(vm *target, GError **err)
{
    return vm_go_on(target, err);
}

bool snapshot_restore_drive(const PbSavedStart *from, const disk *onto, unsigned number,
                            GError **err)
{
    g_autoptr(PbSavedManifest) manifest = state_open(from->state, from->keys, err);

    if (!manifest)
        return false;
    if (manifest->n_drives != 1)
        return fail(err, CODE_INVALID_ARGUMENT, "the saved state is not of one drive");
    manifest->drives[0]->number = number;
    return lay_drives(onto, manifest, from->keys, err);
}
