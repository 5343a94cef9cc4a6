#include "scheduler/auditor/finds.h"

#include "scheduler/core/reply.h"

#define PAGE_BYTES ((size_t)1 << 20)

int moment_compare(struct moment one, struct moment other)
{
    if (one.time_us != other.time_us)
        return one.time_us < other.time_us ? -1 : 1;
    return (one.tie > other.tie) - (one.tie < other.tie);
}

static int by_moment(const void *a, const void *b, void *unused)
{
    return moment_compare(*(const struct moment *)a, *(const struct moment *)b);
}

finds finds_begin(uint32_t page_size)
{
    return (finds){ g_tree_new_full(by_moment, NULL, g_free, pb_free),
                    page_size ? MIN(page_size, PAGE_SIZE_MAX) : PAGE_SIZE_MAX };
}

void finds_clear(finds *self)
{
    g_tree_unref(self->entries);
}

bool finds_want(const finds *self, struct moment moment)
{
    return moment_compare(moment, self->dropped) > 0 && !g_tree_lookup(self->entries, &moment);
}

static struct moment oldest(const finds *self)
{
    return *(const struct moment *)g_tree_node_key(g_tree_node_first(self->entries));
}

static void drop_oldest(finds *self)
{
    self->dropped = oldest(self);
    self->bytes -= protobuf_c_message_get_packed_size(g_tree_lookup(self->entries, &self->dropped));
    g_tree_remove(self->entries, &self->dropped);
}

void finds_add(finds *self, struct moment moment, PbAuditEntry *entry)
{
    self->bytes += protobuf_c_message_get_packed_size(&entry->base);
    g_tree_insert(self->entries, g_memdup2(&moment, sizeof moment), entry);
    while ((unsigned)g_tree_nnodes(self->entries) > self->most ||
           (self->bytes > PAGE_BYTES && g_tree_nnodes(self->entries) > 1))
        drop_oldest(self);
}

void finds_cut(finds *self, struct moment moment)
{
    while (g_tree_nnodes(self->entries) && moment_compare(oldest(self), moment) <= 0)
        drop_oldest(self);
    if (moment_compare(moment, self->dropped) > 0)
        self->dropped = moment;
}

GPtrArray *finds_list(const finds *self)
{
    GPtrArray *list = g_ptr_array_new();

    for (GTreeNode *each = g_tree_node_last(self->entries); each; each = g_tree_node_previous(each))
        g_ptr_array_add(list, g_tree_node_value(each));
    return list;
}
