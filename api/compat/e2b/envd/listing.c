/* ListDir. */
#include <errno.h>

#include "api/compat/e2b/envd/paths.h"
#include "api/compat/e2b/envd/routes.h"
#include "api/server/inner.h"
#include "common/http/body.h"

/* About 100,000 entries with usual names. */
#define LISTING_MAX ((size_t)48 << 20)
#define ENTRY_COST 320
/* An honest page that has a next one is larger. A guest could send small ones for minutes. */
#define FULL_PAGE_COST ((size_t)48 << 10)

struct walk {
    const struct envd_rpc *call;
    char *user;
    GArray *ahead; /* of struct pending; the next is last */
    size_t cost;
    json_int_t level; /* of the folder that is being listed */
};

struct pending {
    PbFileInfo *info;
    json_int_t level;
};

static void clear_pending(void *arg)
{
    pb_free(((struct pending *)arg)->info);
}

static int by_name_reversed(const void *a, const void *b)
{
    return strcmp(((const struct pending *)b)->info->name, ((const struct pending *)a)->info->name);
}

static bool take_page(void **reply, void *arg, GError **err)
{
    PbListFilesResponse *page = *reply;
    struct walk *self = arg;
    size_t cost =
        protobuf_c_message_get_packed_size(&page->base) + ENTRY_COST * (page->n_files + 1);

    self->cost += MAX(cost, *page->next_page_token ? FULL_PAGE_COST : 0);
    self->call->visit->exchange->kept = self->cost;
    if (self->cost > LISTING_MAX)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the listing is over %zu MiB; list a smaller folder, or fewer levels",
                    LISTING_MAX >> 20);
    for (; page->n_files; page->n_files--)
        g_array_append_vals(self->ahead,
                            &(struct pending){ page->files[page->n_files - 1], self->level }, 1);
    return true;
}

static bool enter(struct walk *self, char *path, json_int_t level, GError **err)
{
    PbListFilesRequest request = PB_INIT(ListFilesRequest);
    unsigned before = self->ahead->len;
    const struct peer api = inner_peer(self->call->visit->key_hash);

    request.sandbox = (char *)self->call->visit->sandbox;
    request.path = path;
    request.user = self->user;
    request.details = true;
    self->level = level;
    if (!peer_list(&api, METHOD_LIST_FILES, &request, take_page, self, err))
        return false;
    if (self->ahead->len > before)
        qsort(&g_array_index(self->ahead, struct pending, before), self->ahead->len - before,
              sizeof(struct pending), by_name_reversed);
    return true;
}

static bool write_entries(struct walk *self, json_int_t depth, GString *text, GError **err)
{
    for (const char *comma = ""; self->ahead->len; comma = ",") {
        struct pending *last = &g_array_index(self->ahead, struct pending, self->ahead->len - 1);
        g_autoptr(PbFileInfo) info = g_steal_pointer(&last->info);
        json_int_t level = last->level;
        g_autoptr(json_t) entry = envd_entry(info);
        g_autofree char *written = json_dumps(entry, JSON_COMPACT);

        g_array_set_size(self->ahead, self->ahead->len - 1);
        g_string_append(g_string_append(text, comma), written ?: "{}");
        if (info->type != PB_FILE_TYPE_FOLDER || level >= depth ||
            enter(self, info->path, level + 1, err))
            continue;
        /* It went away meanwhile. */
        if (!envd_failed_with(*err, ENOENT) && !envd_failed_with(*err, ENOTDIR))
            return false;
        g_clear_error(err);
    }
    return true;
}

bool envd_list_dir(struct envd_rpc *call, GError **err)
{
    const char *given = envd_text(call->request, "path", err);
    g_autofree char *path = given ? envd_path(call->visit, call->user, given, err) : NULL;
    g_autofree char *user = envd_file_user(call->user);
    g_autoptr(GArray) ahead = g_array_new(FALSE, FALSE, sizeof(struct pending));
    g_autoptr(GString) text = g_string_new("{\"entries\":[");
    struct walk self = { call, user, ahead };

    g_array_set_clear_func(ahead, clear_pending);
    if (!path || !enter(&self, path, 1, err) ||
        !write_entries(&self, json_integer_value(json_object_get(call->request, "depth")), text,
                       err))
        return false;
    g_string_append(text, "]}");
    /* It may be larger than a stream's message. */
    http_answer(call->visit->exchange, 200, "application/json", NULL, text->str, text->len);
    return true;
}
