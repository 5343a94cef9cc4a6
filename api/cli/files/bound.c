#include "api/cli/files/bound.h"

#include <inttypes.h>

/* For what is not on its disks: the template, files in memory, and holes. */
#define SPARE_MIB 4096
/* What an entry takes on most file systems. */
#define ENTRY_COST 4096

struct tally {
    const PbSettings *settings;
    uint64_t mib;
};

static bool add_volumes(void **page, void *arg, GError **err)
{
    const PbListVolumesResponse *list = *page;
    struct tally *tally = arg;

    for (size_t i = 0; i < list->n_volumes; i++)
        for (size_t j = 0; j < tally->settings->n_volumes; j++)
            if (g_str_equal(list->volumes[i]->name, tally->settings->volumes[j]->name))
                tally->mib += list->volumes[i]->size_mib;
    return true;
}

/* The scheduler answers these, so the guest has no say. */
static bool ask_what_it_holds(const struct peer *from, uint64_t *mib, GError **err)
{
    PbGetSandboxRequest request = PB_INIT(GetSandboxRequest);

    request.sandbox = from->sandbox;
    g_autoptr(PbSandbox) sandbox = peer_call(from, METHOD_GET_SANDBOX, &request, err);
    if (!sandbox)
        return false;
    struct tally tally = { sandbox->settings, sandbox->settings->disk_mib };
    bool ok =
        !sandbox->settings->n_volumes ||
        peer_list(from, METHOD_LIST_VOLUMES, &(PbListVolumesRequest)PB_INIT(ListVolumesRequest),
                  add_volumes, &tally, err);

    *mib = tally.mib;
    return ok;
}

bool bound_admit(struct bound *self, const struct peer *from, const PbTreePart *part, GError **err)
{
    for (size_t i = 0; i < part->n_items; i++)
        self->taken += part->items[i]->data.len + (part->items[i]->path.len ? ENTRY_COST : 0);
    if (!self->chosen_mib && !self->held_mib && self->taken >> 20 >= SPARE_MIB &&
        !ask_what_it_holds(from, &self->held_mib, err))
        return false;
    uint64_t most_mib = self->chosen_mib ?: SPARE_MIB + self->held_mib;

    return self->taken <= most_mib << 20 ||
           fail(err, CODE_RESOURCE_EXHAUSTED,
                "the sandbox sent over %" PRIu64 " MiB, counting %d KiB for each entry%s; copy "
                "less, or if you expect that much, raise --max-size",
                most_mib, ENTRY_COST >> 10,
                self->chosen_mib ? "" : ", which is more than its disks hold");
}
