#include "scheduler/core/document.h"

#include "scheduler/core/snapshots/shelf.h"
#include "scheduler/core/store/ledger.h"

static int by_key(const void *a, const void *b, void *unused)
{
    return strcmp(a, b);
}

GTree *documents_new(void)
{
    return g_tree_new_full(by_key, NULL, g_free, pb_free);
}

/* Only the name, which comes last, can hold a slash. */
static char *key_of(const char *tenant, document_kind kind, const char *name)
{
    return g_strdup_printf(DOCUMENT_PREFIX "%s/%s/%s", tenant,
                           protobuf_c_message_descriptor_get_field(PB_TYPE(Document), kind)->name,
                           name);
}

char *document_key(const PbDocument *document)
{
    return document->body_case ? key_of(document->tenant, document->body_case, document->name)
                               : NULL;
}

const PbDocument *document_find(const core *c, const char *tenant, document_kind kind,
                                const char *name)
{
    g_autofree char *key = key_of(tenant, kind, name);

    return g_tree_lookup(c->documents, key);
}

static GPtrArray *list_from(GTreeNode *next, const char *prefix, size_t most)
{
    GPtrArray *found = g_ptr_array_new();

    for (; next && found->len < most && g_str_has_prefix(g_tree_node_key(next), prefix);
         next = g_tree_node_next(next))
        g_ptr_array_add(found, g_tree_node_value(next));
    return found;
}

GPtrArray *documents_list(const core *c, const char *tenant, document_kind kind, const char *after,
                          size_t most)
{
    g_autofree char *prefix = key_of(tenant, kind, "");
    g_autofree char *start = key_of(tenant, kind, after);

    return list_from(*after ? g_tree_upper_bound(c->documents, start)
                            : g_tree_lower_bound(c->documents, start),
                     prefix, most);
}

static void index_document(core *c, const PbDocument *document, bool present)
{
    shelf_note_document(c, document, present);
    stored_note_document(c, document, present);
}

void document_load(core *c, const PbDocument *document)
{
    PbDocument *copy = pb_copy(document);
    char *key = document_key(copy);

    document_unload(c, key);
    g_tree_insert(c->documents, key, copy);
    index_document(c, copy, true);
}

void document_unload(core *c, const char *key)
{
    const PbDocument *old = g_tree_lookup(c->documents, key);

    if (old) {
        index_document(c, old, false);
        g_tree_remove(c->documents, key);
    }
}

void documents_erase_all(core *c, const char *tenant)
{
    g_autofree char *prefix = g_strconcat(DOCUMENT_PREFIX, tenant, "/", NULL);
    g_autoptr(GPtrArray) all =
        list_from(g_tree_lower_bound(c->documents, prefix), prefix, SIZE_MAX);

    for (unsigned i = 0; i < all->len; i++)
        erase_document(c, all->pdata[i]);
}
