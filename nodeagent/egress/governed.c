#include "nodeagent/egress/governed.h"

#include "common/daemon/log.h"
#include "nodeagent/egress/egress.h"
#include "nodeagent/host/view.h"

/* It holds an empty file for each such tenant. */
#define MARKS_DIR PRIVATE_DIR "/governed"

static GHashTable *marked(void)
{
    static GHashTable *tenants;

    if (tenants)
        return tenants;
    g_autoptr(GDir) marks = g_dir_open(MARKS_DIR, 0, NULL);

    tenants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (const char *name; marks && (name = g_dir_read_name(marks));)
        g_hash_table_add(tenants, g_strdup(name));
    return tenants;
}

/* It blocks, but only when an operator sets or clears a policy. */
void governed_note(const sandbox *target, const PbSandboxNetwork *network)
{
    const char *tenant = target->placement->tenant;
    bool has_policy = network && *network->tenant_policy;
    g_autoptr(GError) error = NULL;

    if (has_policy == g_hash_table_contains(marked(), tenant))
        return;
    g_autofree char *mark = g_build_filename(MARKS_DIR, tenant, NULL);

    if (!has_policy) {
        g_hash_table_remove(marked(), tenant);
        unlink(mark);
        return;
    }
    g_mkdir_with_parents(MARKS_DIR, 0700);
    if (g_file_set_contents_full(mark, "", 0, G_FILE_SET_CONTENTS_DURABLE, 0600, &error))
        g_hash_table_add(marked(), g_strdup(tenant));
    else
        log_warning("note that the tenant %s has a policy: %s", tenant, error->message);
}

bool governed_by(sandbox *target, charters *found, GError **err)
{
    if (g_hash_table_contains(marked(), target->placement->tenant) && !egress_is_known(target))
        return fail(
            err, CODE_UNAVAILABLE,
            "the node has restarted, and runs nothing for this tenant until a scheduler has "
            "told it the tenant's policy; try again");
    const PbSandboxNetwork *network = target->network;

    return charters_find(network ? network->tenant_policy : "", target->placement->settings->policy,
                         found, err);
}
