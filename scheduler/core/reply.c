#include "scheduler/core/reply.h"

#include "common/base/text.h"

#define PAGE_BYTES_MAX ((size_t)1 << 20)
#define TOKEN_PREFIX "after-"

PbTimestamp timestamp_of(int64_t us)
{
    PbTimestamp time = PB_INIT(Timestamp);

    time.seconds = us / G_USEC_PER_SEC;
    time.nanos = (int32_t)(us % G_USEC_PER_SEC * 1000);
    return time;
}

PbHoldings holdings_of(struct amount amount)
{
    PbHoldings holdings = PB_INIT(Holdings);

    holdings.sandboxes = MIN(amount.sandboxes, UINT32_MAX);
    holdings.cpus = (double)amount.cpu_millis / 1000;
    holdings.memory_mib = amount.memory_mib;
    holdings.disk_mib = amount.disk_mib;
    return holdings;
}

page page_begin(uint32_t size)
{
    return (page){ g_ptr_array_new_with_free_func(pb_free),
                   size ? MIN(size, PAGE_SIZE_MAX) : PAGE_SIZE_MAX };
}

bool page_is_full(const page *self)
{
    return self->items->len >= self->size || self->bytes >= PAGE_BYTES_MAX;
}

void page_add(page *self, void *item)
{
    self->bytes += protobuf_c_message_get_packed_size(item);
    g_ptr_array_add(self->items, item);
}

void page_clear(page *self)
{
    g_ptr_array_unref(self->items);
}

char *page_token_after(int64_t created_us)
{
    return g_strdup_printf(TOKEN_PREFIX "%" G_GINT64_FORMAT, created_us);
}

bool page_token_read(const char *token, int64_t *created_us, GError **err)
{
    return !*token ||
           (g_str_has_prefix(token, TOKEN_PREFIX) &&
            g_ascii_string_to_signed(token + strlen(TOKEN_PREFIX), 10, 0, INT64_MAX, created_us,
                                     NULL)) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "page_token is not one that a list gave; leave it out to start again");
}

GTreeNode *tree_before(GTree *tree, const void *key)
{
    GTreeNode *rest = g_tree_lower_bound(tree, key);

    return rest ? g_tree_node_previous(rest) : g_tree_node_last(tree);
}

GTreeNode *tree_step(GTreeNode *node, bool backwards)
{
    return backwards ? g_tree_node_previous(node) : g_tree_node_next(node);
}

char *page_by_name(page *self, GHashTable *table, const char *token,
                   void *(*describe)(const void *value))
{
    unsigned count;
    g_autofree char **names = (char **)g_hash_table_get_keys_as_array(table, &count);

    qsort(names, count, sizeof *names, compare_names);
    for (unsigned i = 0; i < count; i++) {
        void *item =
            strcmp(names[i], token) > 0 ? describe(g_hash_table_lookup(table, names[i])) : NULL;

        if (item)
            page_add(self, item);
        if (page_is_full(self) && i + 1 < count)
            return names[i];
    }
    return "";
}
