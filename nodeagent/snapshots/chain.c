#include "nodeagent/snapshots/chain.h"

#include "common/base/fd.h"
#include "common/loop/fiber.h"
#include "nodeagent/host/files.h"
#include "nodeagent/network/namespace.h"
#include "nodeagent/snapshots/parts.h"
#include "nodeagent/storage/qcow.h"

struct job {
    const disk *owner;
    uid_t uid;
    const PbSavedDrive *drive;
    const char *path;
    size_t lower;
    bool blank;
};

static bool check(void *arg, GError **err)
{
    struct job *job = arg;
    scoped_fd int file = file_take_back(job->path, err);

    job->blank = file >= 0 && qcow_is_blank(file);
    return file >= 0 && qcow_check(file, job->drive->size, err);
}

static bool lend_copy(const struct job *job, size_t layer, const char *path, GError **err)
{
    g_autofree char *part = drives_part(job->owner->id, job->drive->layers[layer]);

    unlink(path);
    return copy_sparse(part, path, err) && file_lend(path, job->uid, err);
}

static bool merge(void *arg, GError **err)
{
    struct job *job = arg;
    g_autofree char *upper = drives_file(job->owner->id, SCRATCH "upper");

    return lend_copy(job, job->lower, job->path, err) &&
           lend_copy(job, job->lower + 1, upper, err) &&
           qcow_merge(job->uid, job->path, upper, err) && check(job, err);
}

static uint64_t pair_size(const PbSavedDrive *drive, size_t lower)
{
    return drive->layers[lower]->size + drive->layers[lower + 1]->size;
}

/* The two smallest neighbours, so that a large layer is seldom written again. */
static bool shorten(const disk *owner, uid_t uid, PbSavedDrive *drive, GError **err)
{
    g_autofree char *path = drives_file(owner->id, SCRATCH "lower");
    struct job job = { owner, uid, drive, path };

    for (size_t i = 1; i + 1 < drive->n_layers; i++)
        if (pair_size(drive, i) <= pair_size(drive, job.lower))
            job.lower = i;
    PbPart *merged =
        namespace_offload(merge, &job, err) ? part_keep(owner, path, false, err) : NULL;
    if (!merged)
        return false;
    parts_remove(drive->layers, &drive->n_layers, job.lower);
    pb_free(drive->layers[job.lower]);
    drive->layers[job.lower] = merged;
    return true;
}

bool chain_extend(const disk *owner, uid_t uid, PbSavedDrive *drive, const char *path, GError **err)
{
    struct job job = { owner, uid, drive, path };

    if (!fiber_offload(check, &job, err))
        return false;
    if (job.blank && drive->n_layers)
        return true;
    PbPart *top = part_keep(owner, path, false, err);
    if (!top)
        return false;
    parts_append(&drive->layers, &drive->n_layers, top);
    while (drive->n_layers > CHAIN_MAX)
        if (!shorten(owner, uid, drive, err))
            return false;
    return true;
}

static bool copy_stopped(void *arg, GError **err)
{
    const struct job *job = arg;
    g_autofree char *file = drive_path(job->owner->id, job->drive->number);

    unlink(job->path);
    if (job->drive->n_layers)
        return copy_sparse(file, job->path, err);
    return qcow_blank(job->path, job->drive->size, err) && file_lend(job->path, job->uid, err) &&
           qcow_pack(job->uid, file, job->path, err);
}

bool chain_extend_stopped(const disk *owner, uid_t uid, PbSavedDrive *drive, GError **err)
{
    g_autofree char *path = drives_file(owner->id, SCRATCH "stopped");

    return namespace_offload(copy_stopped, &(struct job){ owner, uid, drive, path }, err) &&
           chain_extend(owner, uid, drive, path, err);
}
