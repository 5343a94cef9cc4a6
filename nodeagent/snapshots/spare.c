#include "nodeagent/snapshots/spare.h"

#include <sys/stat.h>

#include "common/daemon/log.h"
#include "nodeagent/guests/limits.h"
#include "nodeagent/guests/note.h"
#include "nodeagent/guests/pool.h"
#include "nodeagent/guests/suspend.h"
#include "nodeagent/storage/drives.h"
#include "nodeagent/storage/qcow.h"

#define WANTED_MS 30000
/* The guest that was just restored goes first. */
#define REFILL_DELAY_MS 300

struct kept_kind {
    struct vm_shape shape;
    PbImageStamp *image;
    uint64_t disk_size;
};

static struct kept_kind wanted, held;
static int64_t wanted_until;
static guest waiting;
static bool tending;

static bool is_kind(const struct kept_kind *kept, const struct spare_kind *kind)
{
    /* The image fixes the rest of the shape. */
    return kept->shape.template == kind->shape.template && kept->disk_size == kind->disk_size &&
           pb_equal(kept->image, kind->image);
}

static void keep_kind(struct kept_kind *kept, const struct spare_kind *kind)
{
    pb_free(kept->image);
    *kept = (struct kept_kind){ kind->shape, pb_copy(kind->image), kind->disk_size };
}

static bool make_blank(void *path, GError **err)
{
    return qcow_blank(path, held.disk_size, err) &&
           (chmod(path, 0444) == 0 || fail_errno(err, "make an empty layer"));
}

static bool start(guest *fresh, GError **err)
{
    PbPart blank = PB_INIT(Part);
    PbSavedDrive drive = PB_INIT(SavedDrive);

    blank.digest = "blank";
    drive.size = held.disk_size;
    drive.layers = &(PbPart *){ &blank };
    drive.n_layers = 1;
    if (!(fresh->disk = disk_begin(err)))
        return false;
    g_autofree char *layer = drives_part(fresh->disk->id, &blank);
    g_autofree char *folder = drives_file(fresh->disk->id, "");
    return fiber_offload(make_blank, layer, err) &&
           drives_lay(fresh->disk, &(PbSavedDrive *){ &drive }, 1, err) &&
           image_stamp_link(held.image, fresh->disk, err) &&
           (fresh->vm = vm_start_waiting(&held.shape, folder, fresh->disk, false, err));
}

static void discard_waiting(void)
{
    if (waiting.vm)
        guest_discard_later(waiting);
    waiting = (guest){ 0 };
}

static void tend(void *unused)
{
    while (fiber_sleep(REFILL_DELAY_MS, NULL) && now_ms() < wanted_until) {
        struct spare_kind kind = { wanted.shape, wanted.image, wanted.disk_size };
        g_autoptr(GError) error = NULL;
        guest fresh = { 0 };

        if (waiting.vm && is_kind(&held, &kind))
            continue;
        discard_waiting();
        keep_kind(&held, &kind);
        if (start(&fresh, &error)) {
            waiting = fresh;
            continue;
        }
        log_warning("start a guest ahead of a restore: %s", error->message);
        guest_discard(&fresh);
        break;
    }
    discard_waiting();
    tending = false;
}

bool spare_take(const struct spare_kind *kind, guest *out)
{
    if (!pools_are_kept())
        return false;
    keep_kind(&wanted, kind);
    wanted_until = now_ms() + WANTED_MS;
    if (!tending)
        fiber_go(tend, NULL);
    tending = true;
    if (!waiting.vm || !is_kind(&held, kind) || channel_is_lost(vm_channel(waiting.vm))) {
        discard_waiting();
        return false;
    }
    vm_weigh_at_least(waiting.vm, kind->shape.weight);
    *out = waiting;
    waiting = (guest){ 0 };
    return true;
}

struct rebasing {
    guest taken;
    const PbSavedDrive *drive;
};

/* libvirt is not told. It looks at a disk's chain only for block jobs of its own. */
static bool rebase(void *arg, GError **err)
{
    const struct rebasing *job = arg;
    vm *target = job->taken.vm;
    g_autoptr(json_t) devices = vm_ask(target, "query-block", NULL, err);
    const char *top = json_string_value(json_object_get(vm_find_drive(devices, 0), "node-name"));
    json_t *chain = json_null();

    if (!top)
        return devices && fail(err, CODE_INTERNAL, "the waiting guest has no disk");
    for (size_t i = 0; i < job->drive->n_layers; i++) {
        g_autofree char *path = drives_part(job->taken.disk->id, job->drive->layers[i]);

        chain = json_pack("{ss sb so s{ss ss sb}}", "driver", "qcow2", "read-only", true, "backing",
                          chain, "file", "driver", "file", "filename", path, "read-only", true);
    }
    json_object_set_new(chain, "node-name", json_string("saved"));
    /* Its nodes are libvirt-N-format and libvirt-N-storage. */
    g_autoptr(GString) file = g_string_new(top);
    g_string_replace(file, "format", "storage", 1);
    return vm_tell(target, "blockdev-add", chain, err) &&
           vm_tell(target, "blockdev-reopen",
                   json_pack("{s[{ss ss ss ss ss}]}", "options", "driver", "qcow2", "node-name",
                             top, "discard", "unmap", "file", file->str, "backing", "saved"),
                   err);
}

bool spare_rebase(guest taken, PbSavedDrive *drive, GError **err)
{
    return drive_relist(taken.disk, drive, err) &&
           fiber_offload(rebase, &(struct rebasing){ taken, drive }, err);
}
