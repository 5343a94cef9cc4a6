/* Taking a sandbox back to a snapshot, in place. */
#include "scheduler/core/handlers.h"
#include "scheduler/core/sandboxes/lifecycle.h"
#include "scheduler/core/sandboxes/move.h"
#include "scheduler/core/sandboxes/sandbox.h"
#include "scheduler/core/snapshots/origin.h"
#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/volumes/mounts.h"

/* A sandbox keeps its settings, so another sandbox's snapshot must have the same fixed ones. */
static bool check_fit(const struct sandbox *sandbox, const PbDocument *document, bool disk_only,
                      GError **err)
{
    const PbSnapshotRecord *record = document->snapshot;
    g_autoptr(PbSettings) has = sandbox_settings(sandbox);
    g_autoptr(GError) difference = NULL;
    bool memory_alone = false;

    if (!g_str_equal(record->state->template_digest, sandbox->digest))
        fail(&difference, CODE_FAILED_PRECONDITION, "another template, or another build of it");
    else if (record->settings->hardened && !has->hardened)
        fail(&difference, CODE_FAILED_PRECONDITION, "hardening");
    else if (*record->settings->policy && !*has->policy)
        fail(&difference, CODE_FAILED_PRECONDITION, "a policy");
    else if (record->settings->n_programs && !has->n_programs)
        fail(&difference, CODE_FAILED_PRECONDITION, "a list of programs");
    else if (!g_str_equal(record->sandbox_id, sandbox->id) &&
             !mounts_can_take(has, record->settings))
        fail(&difference, CODE_FAILED_PRECONDITION, "another sandbox's volumes, or none");
    else if (origin_fits(record, has, disk_only, &memory_alone, &difference))
        return true;
    return fail(err, CODE_FAILED_PRECONDITION,
                "snapshot %s does not fit sandbox %s, as it was taken with %s; %smake a new "
                "sandbox with `paddock snapshot restore %s`",
                document->name, sandbox_label(sandbox), difference->message,
                memory_alone ? "go back to its files alone with --disk-only, or " : "",
                document->name);
}

/* Saved memory holds a file system's caches, so it can meet only the volume that it knew. */
static bool check_volumes(const struct sandbox *sandbox, const struct origin *to, GError **err)
{
    g_autoptr(PbSettings) has = sandbox_settings(sandbox);

    return to->disk_only || !mounts_have_writer(has) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "sandbox %s writes to a volume, which its processes cannot go back without; keep "
                "the volume as it is and drop the processes with --disk-only, or undo the volume's "
                "later writes too with --with-volumes",
                sandbox_label(sandbox));
}

bool handle_roll_back_sandbox(core *c, call *from, const PbRollBackSandboxRequest *request,
                              GError **err)
{
    const PbDocument *snapshot = snapshot_require(c, from, request->snapshot, err);
    struct sandbox *sandbox = NULL;

    if (!snapshot)
        return false;
    const char *target = *request->sandbox ? request->sandbox : snapshot->snapshot->sandbox_id;

    if (!*request->sandbox && !sandbox_find(c, from, target))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "sandbox %s, which snapshot %s was taken of, is gone; make a new one with "
                    "`paddock snapshot restore %s --as NAME`, or name another with --name",
                    target, snapshot->name, snapshot->name);
    if (!lifecycle_find_settled(c, from, target, &sandbox, err))
        return false;
    if (!sandbox)
        return true;
    struct origin origin = origin_in(c, snapshot->snapshot, request->disk_only);

    return check_fit(sandbox, snapshot, request->disk_only, err) &&
           (request->with_volumes || check_volumes(sandbox, &origin, err)) &&
           move_roll_back(c, from, sandbox, &origin, request->with_volumes, err);
}
