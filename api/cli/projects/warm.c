#include "api/cli/projects/warm.h"

#include "api/cli/options/interrupt.h"
#include "api/cli/views/listing.h"
#include "common/base/fd.h"

/* Branches whose watched files differ have one each. */
#define SNAPSHOTS_KEPT 3
#define CAPTURE_SECONDS 3600
#define CLEAN_UP_MS 120000

struct warming {
    blueprint *blueprint;
    struct guest in;
    const char *sandbox;
    bool replaces;
};

static bool delete_snapshot(client *api, const char *name, GError **err)
{
    PbDeleteSnapshotRequest request = PB_INIT(DeleteSnapshotRequest);

    request.name = (char *)name;
    g_autoptr(PbDeleteSnapshotResponse) reply =
        client_call_paced(api, METHOD_DELETE_SNAPSHOT, &request, err);
    return reply != NULL;
}

static bool make_snapshot(void *arg, GError **err)
{
    struct warming *self = arg;
    PbCreateSnapshotRequest request = PB_INIT(CreateSnapshotRequest);

    /* One may be left from a warming that was killed. */
    if (!client_destroy_sandbox(self->in.api, self->sandbox, err) ||
        !blueprint_create(self->blueprint, self->sandbox, true, &self->in, err) ||
        !blueprint_fill(self->blueprint, &self->in, err) || !checkout_park(&self->in, err) ||
        (self->replaces && !delete_snapshot(self->in.api, self->blueprint->snapshot, err)))
        return false;
    request.sandbox = (char *)self->in.id;
    request.name = (char *)self->blueprint->snapshot;
    request.note = (char *)self->blueprint->checkout.head.commit;
    client_allow_wait(self->in.api, CAPTURE_SECONDS);
    g_autoptr(PbSnapshot) made =
        client_call_paced(self->in.api, METHOD_CREATE_SNAPSHOT, &request, err);
    return made != NULL;
}

static bool prune(const struct warming *self, GError **err)
{
    PbListSnapshotsRequest request = PB_INIT(ListSnapshotsRequest);

    request.sandbox = (char *)self->sandbox;
    g_autoptr(GPtrArray) all = list_items(METHOD_LIST_SNAPSHOTS, &request, 0, NULL, err);
    for (unsigned i = 0; all && i + SNAPSHOTS_KEPT < all->len; i++)
        if (!delete_snapshot(self->in.api, ((PbSnapshot *)all->pdata[i])->name, err))
            return false;
    return all != NULL;
}

bool warm(blueprint *chosen, client *api, bool anew, GError **err)
{
    const repo *from = chosen->checkout.from;
    struct warming self = { chosen, { api }, cell("warm-%s", repo_mark(from)) };
    scoped_fd int lock = repo_lock(from, "the warm snapshot", err);

    if (chosen->recipe->settings.n_volumes)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "--volume: a snapshot would keep a copy of it; leave it out");
    if (lock < 0 || !blueprint_find_warm(chosen, api, err))
        return false;
    self.replaces = chosen->warm_commit != NULL;
    if (anew)
        chosen->warm_commit = NULL;
    if (g_strcmp0(chosen->warm_commit, chosen->checkout.head.commit) == 0) {
        say("the project is warm already; --anew prepares it again");
        return true;
    }
    if (chosen->warm_commit)
        say("no watched file has changed, so only the snapshot's checkout is moved");
    bool ok = run_interruptibly(make_snapshot, &self, err);
    g_auto(fiber_scope) limit = fiber_limit(CLEAN_UP_MS);
    return client_destroy_sandbox(api, self.sandbox, ok ? err : NULL) && ok && prune(&self, err);
}
