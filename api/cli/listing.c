#include "api/cli/listing.h"

static const ProtobufCFieldDescriptor *field_of(const ProtobufCMessage *message, const char *name)
{
    return protobuf_c_message_descriptor_get_field_by_name(message->descriptor, name);
}

#define MEMBER(type, message, name) G_STRUCT_MEMBER(type, message, field_of(message, name)->offset)

/* They are a page's first field. */
static void take_items(ProtobufCMessage *page, GPtrArray *into)
{
    const ProtobufCFieldDescriptor *field = page->descriptor->fields;
    size_t *count = G_STRUCT_MEMBER_P(page, field->quantifier_offset);

    for (size_t i = 0; i < *count; i++)
        g_ptr_array_add(into, G_STRUCT_MEMBER(void **, page, field->offset)[i]);
    *count = 0;
}

GPtrArray *list_items(enum method_id method, void *request, uint32_t limit, char **next,
                      GError **err)
{
    g_autoptr(client) api = client_find(err);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(pb_free);
    g_autofree char *token = NULL;

    if (!api)
        return NULL;
    do {
        MEMBER(uint32_t, request, "page_size") = limit ? limit - all->len : 0;
        void *page = (token ? client_call_paced : client_call)(api, method, request, err);

        if (!page)
            return NULL;
        take_items(page, all);
        g_free(token);
        MEMBER(char *, request, "page_token") = token =
            g_strdup(MEMBER(char *, page, "next_page_token"));
        pb_free(page);
    } while (*token && (!limit || all->len < limit));
    if (next)
        *next = g_steal_pointer(&token);
    return g_steal_pointer(&all);
}

GPtrArray *list_all(enum method_id method, GError **err)
{
    g_autofree void *request = g_malloc(methods[method].request->sizeof_message);

    protobuf_c_message_init(methods[method].request, request);
    return list_items(method, request, 0, NULL, err);
}

bool list_print(bool json, enum method_id method, const struct view *view, GError **err)
{
    g_autoptr(GPtrArray) all = list_all(method, err);

    if (all)
        print_many(json, view, all->pdata, all->len);
    return all != NULL;
}
