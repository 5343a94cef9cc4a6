#include "api/cli/views/listing.h"

#include "api/cli/base/values.h"

static struct {
    char *limit, *page_token;
} given;

const GOptionEntry page_options[] = {
    OPTION_TEXT("limit", &given.limit, "N", "Print at most this many, and a token for the rest"),
    OPTION_TEXT("page-token", &given.page_token, "TOKEN", "Go on from where --limit stopped"),
    { 0 },
};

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

static GPtrArray *list_pages(client *api, enum method_id method, void *request, uint32_t limit,
                             char **next, GError **err)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(pb_free);
    g_autofree char *token = NULL;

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

GPtrArray *list_items(enum method_id method, void *request, uint32_t limit, char **next,
                      GError **err)
{
    g_autoptr(client) api = client_find(err);

    return api ? list_pages(api, method, request, limit, next, err) : NULL;
}

GPtrArray *list_all_of(client *api, enum method_id method, GError **err)
{
    g_autofree void *request = g_malloc(methods[method].request->sizeof_message);

    protobuf_c_message_init(methods[method].request, request);
    return list_pages(api, method, request, 0, NULL, err);
}

GPtrArray *list_all(enum method_id method, GError **err)
{
    g_autoptr(client) api = client_find(err);

    return api ? list_all_of(api, method, err) : NULL;
}

bool list_print(bool json, enum method_id method, const struct view *view, GError **err)
{
    g_autoptr(GPtrArray) all = list_all(method, err);

    if (all)
        print_many(json, view, all->pdata, all->len);
    return all != NULL;
}

static void print_as_page(enum method_id method, const GPtrArray *items, char *next)
{
    const ProtobufCMessageDescriptor *type = methods[method].response;
    g_autofree void *page = g_malloc(type->sizeof_message);

    protobuf_c_message_init(type, page);
    G_STRUCT_MEMBER(size_t, page, type->fields->quantifier_offset) = items->len;
    G_STRUCT_MEMBER(void **, page, type->fields->offset) = items->pdata;
    MEMBER(char *, page, "next_page_token") = next;
    print_message(page);
}

bool list_print_page(bool json, enum method_id method, void *request, const struct view *view,
                     GError **err)
{
    g_autofree char *next = NULL;
    uint64_t limit = 0;

    if (!parse_count("--limit", given.limit, 1, UINT32_MAX, &limit, err))
        return false;
    MEMBER(char *, request, "page_token") = given.page_token;
    g_autoptr(GPtrArray) found = list_items(method, request, limit, &next, err);
    if (!found)
        return false;
    if (json && limit)
        print_as_page(method, found, next);
    else
        print_many(json, view, found->pdata, found->len);
    if (*next && !json)
        say("there may be more; go on with --page-token %s", next);
    return true;
}
