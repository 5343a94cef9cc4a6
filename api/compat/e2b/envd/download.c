/* GET /files. */
#include <inttypes.h>

#include "api/compat/e2b/envd/paths.h"
#include "api/compat/e2b/envd/routes.h"
#include "common/http/body.h"

#define BYTES_UNIT "bytes="
#define UNKNOWN_LENGTH UINT64_MAX

struct range {
    bool given;
    int64_t first, last; /* -1 if left out; without `first`, `last` counts from the end */
};

static bool read_bound(const char *text, int64_t *bound)
{
    *bound = -1;
    return !*text || g_ascii_string_to_signed(text, 10, 0, INT64_MAX - 1, bound, NULL);
}

/* HTTP lets a server ignore a range, which this does unless there is one, and no condition. */
static struct range read_range(const http_exchange *http)
{
    const char *text = http_header(http, "range") ?: "";
    struct range range = { 0 };

    if (!g_str_has_prefix(text, BYTES_UNIT) || http_header(http, "if-range"))
        return range;
    g_auto(GStrv) bounds = g_strsplit(text + strlen(BYTES_UNIT), "-", 2);

    range.given = g_strv_length(bounds) == 2 && read_bound(bounds[0], &range.first) &&
                  read_bound(bounds[1], &range.last) &&
                  (range.last < 0 ? range.first >= 0 : range.first <= range.last);
    return range;
}

static bool apply_range(const struct e2b_visit *visit, struct range *range, json_t *request,
                        GError **err)
{
    if (range->first < 0) {
        json_t *question = json_copy(request);

        json_object_set_new(question, "follow", json_true());
        g_autoptr(PbFileInfo) info = envd_ask(visit, METHOD_STAT_FILE, question, err);
        if (!info)
            return false;
        int64_t size = (int64_t)MIN(info->size, INT64_MAX);
        *range = (struct range){ true, size - MIN(range->last, size), -1 };
    }
    json_object_set_new(request, "offset", json_integer(range->first));
    json_object_set_new(request, "length",
                        json_integer(range->last < 0 ? 0 : range->last - range->first + 1));
    return true;
}

/* As Content-Range has it; NULL if the whole file is served. */
static char *describe_range(struct range range, uint64_t size, uint64_t *length)
{
    uint64_t first = range.given ? (uint64_t)range.first : 0;
    uint64_t last = range.given ? MIN((uint64_t)range.last, size - 1) : size - 1;

    *length = first < size ? last - first + 1 : 0;
    if (!range.given)
        return NULL;
    return *length ? g_strdup_printf("bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64, first, last, size)
                   : g_strdup_printf("bytes */%" PRIu64, size);
}

/* Gives how many bytes must follow, or UNKNOWN_LENGTH. */
static uint64_t send_head(http_exchange *http, const char *path, struct range range,
                          const PbTreeItem *first)
{
    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *escaped = g_uri_escape_string(name, NULL, FALSE);
    g_autofree char *disposition = g_strconcat("inline; filename*=utf-8''", escaped, NULL);
    uint64_t length;
    g_autofree char *part = describe_range(range, first->size, &length);

    /* Those of /proc and /sys do not have the size that they say. */
    if (!part && (!first->more || !length))
        length = first->more ? UNKNOWN_LENGTH : first->data.len;
    g_autofree char *digits = g_strdup_printf("%" PRIu64, length);

    /* It comes from the API's own origin, so a browser must never run it. */
    g_strv_builder_add_many(headers, "content-type", "application/octet-stream",
                            "x-content-type-options", "nosniff", "content-security-policy",
                            "sandbox", NULL);
    /* A shared cache does not take X-Access-Token for a credential, and one URL serves all. */
    g_strv_builder_add_many(headers, "cache-control", "no-store", NULL);
    g_strv_builder_add_many(headers, "content-disposition", disposition, "accept-ranges", "bytes",
                            ENVD_ANY_ORIGIN, NULL);
    if (length != UNKNOWN_LENGTH)
        g_strv_builder_add_many(headers, "content-length", digits, NULL);
    if (part)
        g_strv_builder_add_many(headers, "content-range", part, NULL);
    g_auto(GStrv) list = g_strv_builder_end(headers);

    http_respond(http, !part ? 200 : length ? 206 : 416, (const char *const *)list, true);
    return length;
}

/* The last piece waits for the call's status, so a small file goes out in one write. */
static PbTreePart *receive_piece(stream *parts, GError **err)
{
    g_autoptr(PbTreePart) part = stream_expect(parts, PB_TYPE(TreePart), err);

    if (!part)
        return NULL;
    if (part->n_items && part->items[0]->type == PB_FILE_TYPE_FOLDER)
        fail(err, CODE_INVALID_ARGUMENT, "path: it is a directory; name a file");
    else if (part->n_items != 1)
        fail(err, CODE_INTERNAL,
             "the sandbox sent a malformed piece of the file; if this goes on, destroy it");
    else if (part->items[0]->more || envd_await_end(parts, err))
        return g_steal_pointer(&part);
    return NULL;
}

/* What a file gains meanwhile is left out. If it shrinks, the answer breaks off. */
static bool relay(http_exchange *http, stream *parts, const char *path, struct range range,
                  GError **err)
{
    uint64_t length = 0;
    uint64_t sent = 0;

    for (bool more = true; more;) {
        g_autoptr(PbTreePart) part = receive_piece(parts, err);
        const PbTreeItem *piece = part ? part->items[0] : NULL;

        if (!piece)
            return false;
        if (!http->responded)
            length = send_head(http, path, range, piece);
        if (g_str_equal(http_header(http, ":method"), "HEAD"))
            return true;
        size_t size = MIN(piece->data.len, length - sent);

        if (!http_send(http, piece->data.data, size, err))
            return false;
        sent += size;
        more = piece->more && sent < length;
    }
    if (length != UNKNOWN_LENGTH && sent < length)
        return fail(err, CODE_ABORTED, "the file shrank while it was read");
    http_end(http, NULL);
    return true;
}

bool envd_download(const struct e2b_visit *visit, const char *user, const char *path, GError **err)
{
    struct range range = read_range(visit->exchange);
    g_autofree char *resolved = envd_path(visit, user, path, err);
    g_autofree char *reader = envd_file_user(user);

    if (!resolved)
        return false;
    g_autoptr(json_t) request = json_pack("{ssss}", "path", resolved, "user", reader);
    if (range.given && !apply_range(visit, &range, request, err))
        return false;
    g_autoptr(stream) parts =
        envd_open(visit, METHOD_DOWNLOAD_FILES, g_steal_pointer(&request), err);

    return parts && relay(visit->exchange, parts, resolved, range, err);
}
