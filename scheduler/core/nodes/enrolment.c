/* Which key may speak for a node's name. Tokens and signing are outside the core. */
#include "scheduler/core/action.h"
#include "scheduler/core/link.h"
#include "scheduler/core/nodes/node.h"
#include "scheduler/core/record.h"

enum node_standing core_node_standing(const core *self, const char *name, const char *fingerprint)
{
    const struct node *node = g_hash_table_lookup(self->nodes, name);

    if (!node)
        return NODE_NAME_FREE;
    const PbNodeRecord *record = node->record;

    for (size_t i = 0; i < record->n_removed_fingerprints; i++)
        if (g_str_equal(record->removed_fingerprints[i], fingerprint))
            return NODE_KEY_REMOVED;
    if (g_str_equal(record->key_fingerprint, fingerprint))
        return record->removed ? NODE_KEY_REMOVED : NODE_IS_MEMBER;
    return record->removed ? NODE_NAME_FREE : NODE_NAME_TAKEN;
}

void core_enrol(core *self, const char *name, const char *fingerprint)
{
    const struct node *node = node_get(self, name);
    const PbNodeRecord *old = node->record;
    g_autoptr(GPtrArray) removed = g_ptr_array_new();
    PbNodeRecord record = PB_INIT(NodeRecord);

    /* The node that was removed may not have been hung up on yet. */
    if (node->link) {
        drop_link(self, node->link->id);
        link_left(self, node->link->id);
    }
    for (size_t i = 0; i < old->n_removed_fingerprints; i++)
        g_ptr_array_add(removed, old->removed_fingerprints[i]);
    if (old->removed)
        g_ptr_array_add(removed, old->key_fingerprint);
    record.name = (char *)name;
    record.key_fingerprint = (char *)fingerprint;
    record.removed_fingerprints = (char **)removed->pdata;
    record.n_removed_fingerprints = removed->len;
    store_node(self, &record);
}
