#include "nodeagent/snapshots/backup.h"

#include "common/base/random.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/host/slots.h"
#include "nodeagent/snapshots/chain.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/storage/qcow.h"

/* With a drive's number, it names a copy's file, node and job. */
#define COPY "copy"
#define BITMAP_ID_BYTES 8
#define POLL_MAX_MS 50
#define CANCEL_MS 30000

struct copy {
    PbSavedDrive *drive;
    char *name;
    char *path;
    char *node;              /* the drive's, in QEMU */
    const PbDriveMark *mark; /* if QEMU still has its bitmap */
};

struct backup {
    guest source;
    struct copy copies[DRIVES_MAX];
    size_t count;
    char *bitmap;
    bool in_qemu;
    size_t running; /* jobs, when last asked */
    char *failure;
};

static const char *text_of(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key)) ?: "";
}

static bool ask_jobs(void *arg, GError **err)
{
    backup *self = arg;
    g_autoptr(json_t) jobs = vm_ask(self->source.vm, "query-jobs", NULL, err);

    self->running = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);

        self->running += !g_str_equal(text_of(job, "status"), "concluded");
        if (!self->failure && *text_of(job, "error"))
            self->failure = g_strndup(text_of(job, "error"), 200);
    }
    return jobs != NULL;
}

static bool wait_for_jobs(backup *self, GError **err)
{
    for (int64_t ms = 1; fiber_offload(ask_jobs, self, err); ms = MIN(2 * ms, POLL_MAX_MS)) {
        if (!self->running)
            return true;
        if (!fiber_sleep(ms, err))
            break;
    }
    return false;
}

static bool cancel_jobs(void *arg, GError **err)
{
    backup *self = arg;

    for (unsigned number = 0; number < DRIVES_MAX; number++)
        vm_tell(self->source.vm, "job-cancel",
                json_pack("{so}", "id", json_sprintf(COPY "%u", number)), NULL);
    return true;
}

static bool close_copy(backup *self, const char *name, bool started, GError **err)
{
    return (vm_tell(self->source.vm, "job-dismiss", json_pack("{ss}", "id", name),
                    started ? err : NULL) ||
            !started) &&
           vm_tell(self->source.vm, "blockdev-del", json_pack("{ss}", "node-name", name), err);
}

static bool close_strays(void *self, GError **err)
{
    for (unsigned number = 0; number < DRIVES_MAX; number++) {
        g_autofree char *name = g_strdup_printf(COPY "%u", number);

        close_copy(self, name, false, NULL);
    }
    return true;
}

/* Whatever a failed capture, or a process that died, has left in QEMU. */
static void abandon(backup *self)
{
    g_auto(fiber_scope) limit = fiber_shield(CANCEL_MS);

    fiber_offload(cancel_jobs, self, NULL);
    wait_for_jobs(self, NULL);
    fiber_offload(close_strays, self, NULL);
    g_clear_pointer(&self->failure, g_free);
}

static PbDriveMark **find_mark(PbGuestNote *note, unsigned number)
{
    for (size_t i = 0; i < note->n_marks; i++)
        if (note->marks[i]->drive->number == number)
            return &note->marks[i];
    return NULL;
}

static bool open_copy(backup *self, struct copy *copy, const json_t *devices, GError **err)
{
    vm *target = self->source.vm;
    const json_t *drive = vm_find_drive(devices, copy->drive->number);
    const json_t *bitmaps = json_object_get(drive, "dirty-bitmaps");
    PbDriveMark **mark = find_mark(vm_note(target), copy->drive->number);

    if (!drive)
        return fail(err, CODE_INTERNAL, "the guest has no drive %u", copy->drive->number);
    g_free(copy->node);
    copy->node = g_strdup(text_of(drive, "node-name"));
    for (size_t i = 0; i < json_array_size(bitmaps); i++) {
        const char *name = text_of(json_array_get(bitmaps, i), "name");

        if (mark && g_str_equal(name, (*mark)->bitmap))
            copy->mark = *mark;
        else if (!vm_tell(target, "block-dirty-bitmap-remove",
                          json_pack("{ss ss}", "node", copy->node, "name", name), err))
            return false;
    }
    unlink(copy->path);
    return qcow_blank(copy->path, copy->drive->size, err) &&
           file_lend(copy->path, slot_uid(vm_slot(target)), err) &&
           /* The vault syncs it. */
           vm_tell(target, "blockdev-add",
                   json_pack("{ss ss sn s{sb} s{ss ss}}", "driver", "qcow2", "node-name",
                             copy->name, "backing", "cache", "no-flush", true, "file", "driver",
                             "file", "filename", copy->path),
                   err);
}

static bool open_copies(void *arg, GError **err)
{
    backup *self = arg;
    g_autoptr(json_t) devices = vm_ask(self->source.vm, "query-block", NULL, err);

    for (size_t i = 0; devices && i < self->count; i++)
        if (!open_copy(self, &self->copies[i], devices, err))
            return false;
    return devices != NULL;
}

backup *backup_prepare(guest source, PbSavedDrive **drives, size_t count, GError **err)
{
    g_autoptr(backup) self = g_new0(backup, 1);
    PbGuestNote *note = vm_note(source.vm);

    self->source = source;
    self->bitmap = random_id("since-", BITMAP_ID_BYTES);
    for (; self->count < count; self->count++) {
        struct copy *copy = &self->copies[self->count];

        copy->drive = drives[self->count];
        copy->name = g_strdup_printf(COPY "%u", copy->drive->number);
        g_autofree char *file = g_strconcat(SCRATCH, copy->name, NULL);
        copy->path = drives_file(source.disk->id, file);
    }
    if (note->copying)
        abandon(self);
    self->in_qemu = true;
    note->copying = true;
    return vm_keep_note(source.vm, err) && fiber_offload(open_copies, self, err)
               ? g_steal_pointer(&self)
               : NULL;
}

bool backup_start(void *arg, GError **err)
{
    backup *self = arg;
    json_t *actions = json_array();

    for (const struct copy *copy = self->copies; copy < self->copies + self->count; copy++) {
        const char *since_start = copy->drive->n_layers ? "top" : "full";

        json_array_append_new(
            actions, json_pack("{ss s{ss ss si}}", "type", "block-dirty-bitmap-add", "data", "node",
                               copy->node, "name", self->bitmap, "granularity", QCOW_CLUSTER));
        json_array_append_new(
            actions, json_pack("{ss s{ss ss ss sb ss ss* ss*}}", "type", "blockdev-backup", "data",
                               "job-id", copy->name, "device", copy->node, "target", copy->name,
                               "auto-dismiss", false, "sync", copy->mark ? "bitmap" : since_start,
                               "bitmap", copy->mark ? copy->mark->bitmap : NULL,
                               /* The old bitmap stays good until the note names the new one. */
                               "bitmap-mode", copy->mark ? "never" : NULL));
    }
    return vm_tell(self->source.vm, "transaction", json_pack("{so}", "actions", actions), err);
}

static bool close_copies(void *arg, GError **err)
{
    backup *self = arg;

    if (self->failure)
        return fail(err,
                    strstr(self->failure, "No space") ? CODE_RESOURCE_EXHAUSTED : CODE_INTERNAL,
                    "copy the guest's disk: %s", self->failure);
    for (size_t i = 0; i < self->count; i++)
        if (!close_copy(self, self->copies[i].name, true, err))
            return false;
    return true;
}

static bool add_layer(backup *self, const struct copy *copy, GError **err)
{
    PbSavedDrive *drive = copy->drive;
    PbGuestNote *note = vm_note(self->source.vm);
    PbDriveMark **old = find_mark(note, drive->number);
    PbDriveMark mark = PB_INIT(DriveMark);

    while (copy->mark && drive->n_layers)
        parts_remove(drive->layers, &drive->n_layers, 0);
    for (size_t i = 0; copy->mark && i < copy->mark->drive->n_layers; i++)
        parts_append(&drive->layers, &drive->n_layers, pb_copy(copy->mark->drive->layers[i]));
    if (!chain_extend(self->source.disk, slot_uid(vm_slot(self->source.vm)), drive, copy->path,
                      err))
        return false;
    if (old) {
        pb_free(*old);
    } else {
        note->marks = g_renew(PbDriveMark *, note->marks, note->n_marks + 1);
        old = &note->marks[note->n_marks++];
    }
    mark.drive = drive;
    mark.bitmap = self->bitmap;
    *old = pb_copy(&mark);
    return true;
}

bool backup_finish(backup *self, GError **err)
{
    if (!wait_for_jobs(self, err) || !fiber_offload(close_copies, self, err))
        return false;
    self->in_qemu = false;
    vm_note(self->source.vm)->copying = false;
    for (size_t i = 0; i < self->count; i++)
        if (!add_layer(self, &self->copies[i], err))
            return false;
    return true;
}

void backup_free(backup *self)
{
    if (!self)
        return;
    if (self->in_qemu)
        abandon(self);
    for (struct copy *copy = self->copies; copy < self->copies + self->count; copy++) {
        g_free(copy->name);
        g_free(copy->path);
        g_free(copy->node);
    }
    g_free(self->bitmap);
    g_free(self->failure);
    g_free(self);
}
