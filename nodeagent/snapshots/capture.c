#include "common/base/fd.h"
#include "common/daemon/log.h"
#include "nodeagent/guests/claim.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/snapshots/backup.h"
#include "nodeagent/snapshots/chain.h"
#include "nodeagent/snapshots/memory.h"
#include "nodeagent/snapshots/pages.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/snapshots/snapshot.h"
#include "nodeagent/snapshots/state.h"
#include "nodeagent/vault/vault.h"

#define EVERY_DRIVE DRIVES_MAX

/* The most that a guest can delay its capture by. */
#define ANSWER_MS 5000
#define FLUSH_MS 60000

#define MEMORY_LAYERS_MAX 4
#define DEVICES_BYTES_MAX (64 << 20)

typedef struct capture {
    struct capture_order order;
    PbSavedManifest manifest; /* borrows */
    PbSavedMemory *memory;
    bool answered;
    bool flushed;
    backup *backup;
    struct guest_ram ram;
    uint8_t *also; /* for each page, whether to copy it even if it has not changed */
    pages_writer *pages;
    char *pages_path;
    char *devices_path;
} capture;

static void capture_clear(capture *self)
{
    backup_free(self->backup);
    g_clear_pointer(&self->pages, pages_writer_free);
    g_clear_pointer(&self->memory, pb_free);
    g_free(self->also);
    g_free(self->pages_path);
    g_free(self->devices_path);
}

/* What it maps must be a layer too. If that is gone, every page counts as changed. */
static bool find_lower_layers(capture *self, GError **err)
{
    guest source = self->order.source;
    PbSavedMemory *mapped = vm_note(source.vm)->memory;

    if (!mapped->n_layers && mapped->image && vm_image_ram(source.vm) >= 0) {
        const struct template *template = catalog_peek(self->order.template_digest, NULL);
        /* Only Paddock's own recipes have a warming command. */
        PbPart *image = memory_pack_image(source.disk, mapped->image, vm_image_ram(source.vm),
                                          template && *template->warm, err);

        if (!image)
            return false;
        parts_append(&mapped->layers, &mapped->n_layers, image);
    }
    self->memory = pb_copy(mapped);
    self->ram =
        (struct guest_ram){ vm_pid(source.vm), .pages = mapped->memory_mib * PAGES_PER_MIB };
    if (!mapped->n_layers && mapped->image) {
        self->also = memset(g_malloc(self->ram.pages), 1, self->ram.pages);
        g_clear_pointer(&self->memory->image, pb_free);
    }
    return true;
}

/* The new layer takes in the pages of all but the lowest. */
static bool fold_layers(capture *self, GError **err)
{
    PbSavedMemory *memory = self->memory;

    self->also = g_malloc0(self->ram.pages);
    while (memory->n_layers > 1) {
        g_autofree char *path = drives_part(self->order.source.disk->id, memory->layers[1]);

        if (!pages_mark(path, self->also, self->ram.pages, err))
            return false;
        parts_remove(memory->layers, &memory->n_layers, 1);
    }
    return true;
}

static bool open_memory_files(void *arg, GError **err)
{
    capture *self = arg;
    guest source = self->order.source;

    self->pages_path = drives_file(source.disk->id, SCRATCH "pages");
    self->devices_path = drives_file(source.disk->id, SCRATCH "devices");
    unlink(self->devices_path);
    return (self->memory->n_layers < MEMORY_LAYERS_MAX || fold_layers(self, err)) &&
           vm_find_ram(source.vm, &self->ram.address, err) &&
           file_lend(self->devices_path, slot_uid(vm_slot(source.vm)), err) &&
           (self->pages = pages_begin(self->pages_path, !self->memory->n_layers, err));
}

static bool prepare_memory(capture *self, GError **err)
{
    if (!vm_note(self->order.source.vm)->memory)
        return fail(err, CODE_FAILED_PRECONDITION,
                    "an older Paddock started the sandbox, so its memory cannot be saved until it "
                    "has booted again; --disk-only saves its files");
    return find_lower_layers(self, err) && fiber_offload(open_memory_files, self, err);
}

/* A guest that does not help harms only its own copy, so the capture goes on without it. */
static bool flush_guest(capture *self, GError **err)
{
    vm *target = self->order.source.vm;

    self->answered = vm_answers(target, guest_ping, ANSWER_MS);
    if (self->answered) {
        g_auto(fiber_scope) limit = fiber_limit(FLUSH_MS);

        self->flushed = guest_flush(target, false, NULL);
    }
    if (!self->flushed)
        log_warning("the guest on the disk %s did not flush it", self->order.source.disk->id);
    return fiber_check(err);
}

static bool take_instant(void *arg, GError **err)
{
    capture *self = arg;

    self->manifest.taken_us = g_get_real_time();
    /* The copying of the drives starts last, so that it keeps QEMU from nothing. */
    return (!self->memory || (vm_write_devices(self->order.source.vm, self->devices_path, err) &&
                              pages_add_changed(self->pages, &self->ram, self->also, err))) &&
           backup_start(self->backup, err);
}

static bool hold_still(capture *self, GError **err)
{
    vm *target = self->order.source.vm;
    bool stay = self->order.for_good;
    bool torn;

    if (!self->memory && !stay)
        return fiber_offload(take_instant, self, err);
    if (self->answered)
        vm_answers(target, vm_hold_processes, ANSWER_MS);
    bool ok = vm_suspend(target, take_instant, self, stay, &torn, err);
    if (self->memory)
        self->memory->torn = torn;
    if (ok && !stay)
        vm_go_on(target, NULL);
    return ok;
}

static bool close_memory_files(void *arg, GError **err)
{
    capture *self = arg;
    scoped_fd int devices = file_take_back(self->devices_path, err);

    if (devices < 0 || !pages_finish(self->pages, err))
        return false;
    g_clear_pointer(&self->pages, pages_writer_free);
    return lseek(devices, 0, SEEK_END) <= DEVICES_BYTES_MAX ||
           fail(err, CODE_DATA_LOSS, "QEMU wrote too much for the guest's devices");
}

static bool keep_memory(capture *self, GError **err)
{
    const disk *owner = self->order.source.disk;
    PbPart *top = NULL;

    if (!fiber_offload(close_memory_files, self, err) ||
        !(self->memory->devices = part_keep(owner, self->devices_path, false, err)) ||
        !(top = part_keep(owner, self->pages_path, false, err)))
        return false;
    parts_append(&self->memory->layers, &self->memory->n_layers, top);
    self->manifest.memory = self->memory;
    return true;
}

static bool capture_running(capture *self, GError **err)
{
    guest source = self->order.source;

    return (self->order.disk_only || prepare_memory(self, err)) &&
           (self->backup =
                backup_prepare(source, self->manifest.drives, self->manifest.n_drives, err)) &&
           flush_guest(self, err) && hold_still(self, err) &&
           (!self->memory || keep_memory(self, err)) && backup_finish(self->backup, err) &&
           vm_keep_note(source.vm, err);
}

static bool capture_stopped(capture *self, GError **err)
{
    const disk *owner = self->order.source.disk;
    int slot = slot_take(err);

    if (slot == NO_SLOT)
        return false;
    bool ok = disk_give(owner->id, slot_uid(slot), err);
    self->manifest.taken_us = g_get_real_time();
    self->flushed = true;
    for (size_t i = 0; ok && i < self->manifest.n_drives; i++)
        ok = chain_extend_stopped(owner, slot_uid(slot), self->manifest.drives[i], err);
    disk_give(owner->id, 0, NULL);
    slot_release(slot);
    return ok;
}

static uint64_t size_of_others(PbPart *const *parts, size_t count, const PbSavedDrive *earlier)
{
    uint64_t size = 0;

    for (size_t i = 0; i < count; i++) {
        bool known = false;

        for (size_t j = 0; j < earlier->n_layers; j++)
            known |= g_str_equal(parts[i]->digest, earlier->layers[j]->digest);
        size += known ? 0 : parts[i]->size;
    }
    return size;
}

static uint64_t count_added(const capture *self, const PbDriveList *before, const PbGuestNote *note)
{
    const PbSavedMemory *memory = self->memory;
    uint64_t added =
        memory ? memory->devices->size + memory->layers[memory->n_layers - 1]->size : 0;

    for (size_t i = 0; i < self->manifest.n_drives; i++) {
        const PbSavedDrive *now = self->manifest.drives[i];
        const PbSavedDrive *earlier = drive_find(before->drives, before->n_drives, now->number);

        for (size_t j = 0; note && j < note->n_marks; j++)
            if (note->marks[j]->drive->number == now->number)
                earlier = note->marks[j]->drive;
        added += size_of_others(now->layers, now->n_layers, earlier);
    }
    return added;
}

static PbSavedState *capture_drives(const struct capture_order *order, unsigned only, GError **err)
{
    guest source = order->source;
    g_autoptr(PbDriveList) before = drives_list(source.disk->id, err);

    if (!before)
        return NULL;
    g_autoptr(PbDriveList) drives = pb_copy(before);
    g_autoptr(PbGuestNote) note = source.vm ? pb_copy(vm_note(source.vm)) : NULL;
    PbSavedDrive *one = drive_find(drives->drives, drives->n_drives, only);
    capture self = { *order, PB_INIT(SavedManifest) };
    PbSavedState *state = NULL;

    if (only != EVERY_DRIVE && !one) {
        fail(err, CODE_NOT_FOUND, "the sandbox has no drive %u", only);
        return NULL;
    }
    self.manifest.template_digest = (char *)order->template_digest;
    self.manifest.drives = one ? &one : drives->drives;
    self.manifest.n_drives = one ? 1 : drives->n_drives;
    if ((source.vm ? capture_running : capture_stopped)(&self, err)) {
        uint64_t added = count_added(&self, before, note);

        if (one)
            one->number = 0;
        if ((state = state_keep(&self.manifest, source.disk, err))) {
            state->added_bytes = added;
            state->unflushed = !self.flushed;
        }
    }
    if (!state && source.vm)
        vm_go_on(source.vm, NULL);
    capture_clear(&self);
    /* After a failure, the note that a later process would find may be the old one. */
    PbGuestNote *notes[] = { source.vm ? vm_note(source.vm) : NULL, note };
    parts_prune(source.disk, before, notes, source.vm ? 1 + !state : 0);
    return state;
}

PbSavedState *snapshot_capture(const struct capture_order *order, GError **err)
{
    /* The reserve is for guests' writes, and for pauses and volumes, which cannot be put off. */
    if (!order->for_good && !vault_make_room(0, err))
        return NULL;
    return capture_drives(order, EVERY_DRIVE, err);
}

PbSavedState *snapshot_capture_drive(guest source, unsigned number, GError **err)
{
    return capture_drives(&(struct capture_order){ source, "", .disk_only = true }, number, err);
}
