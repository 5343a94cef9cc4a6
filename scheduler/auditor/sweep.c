#include "common/audit/archive.h"
#include "common/store/store.h"
#include "scheduler/auditor/auditor.h"

static bool sweep_folder(const struct auditor *self, const char *folder, GError **err)
{
    g_autoptr(GArray) hours = archive_hours(folder, err);

    for (unsigned i = 0; hours && i < hours->len; i++) {
        int64_t hour = g_array_index(hours, int64_t, i);

        if (hour >= self->first_hour - 1)
            return true;
        g_autofree char *key = archive_hour_key(folder, hour);
        if (!store_prune(key, err))
            return false;
    }
    return hours && (!hours->len || store_prune(folder, err));
}

bool auditor_sweep(const struct auditor *self, GError **err)
{
    g_autofree char *all = archive_chain_key(self->cluster_id, NULL);
    g_auto(GStrv) chains = store_list(all, err);
    bool ok = chains != NULL;

    /* One folder that cannot be swept must not keep the others full. */
    for (char **name = chains; name && *name; name++) {
        g_autofree char *folder = archive_chain_key(self->cluster_id, *name);

        ok &= sweep_folder(self, folder, ok ? err : NULL);
    }
    for (unsigned group = 0; group < GROUPS; group++) {
        g_autofree char *folder = archive_index_key(self->cluster_id, group);

        ok &= sweep_folder(self, folder, ok ? err : NULL);
    }
    return ok;
}
