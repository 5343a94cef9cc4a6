/* The store in a bucket of an S3-compatible service. */
#include <curl/curl.h>

#include "common/store/backend.h"
#include "common/store/request.h"

#define PAGE_BYTES_MAX ((size_t)16 << 20)
/* A missing or unreadable time counts as the latest, so that nothing is taken for old. */
#define UNDATED G_MAXUINT32

struct page {
    const char *prefix;
    bool scan;
    GArray *into;
    struct store_object object; /* the one being read */
    enum {
        UNSAID,
        LAST,
        TRUNCATED
    } ending;
    bool is_listing;
    bool strayed; /* a key is not under the prefix, so the service spells keys in some other way */
    char *next;
};

static bucket *opened;

static bool open_bucket(const char *setting, GError **err)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    g_clear_pointer(&opened, bucket_free);
    opened = bucket_read(setting, err);
    return opened != NULL;
}

static bool succeeds(struct s3_request *request, GError **err)
{
    g_autoptr(GBytes) reply = s3_send(opened, request, err);

    return reply != NULL;
}

static bool put_new(const char *key, GBytes *value, GError **err)
{
    return succeeds(&(struct s3_request){ "PUT", key, .body = value }, err);
}

static GBytes *get(const char *key, size_t most, GError **err)
{
    return s3_send(opened, &(struct s3_request){ "GET", key, .most = MIN(most, G_MAXINT) }, err);
}

static bool size_of(const char *key, uint64_t *size, GError **err)
{
    struct s3_request request = { "HEAD", key };

    if (!succeeds(&request, err))
        return false;
    *size = request.length;
    return true;
}

static bool delete_object(const char *key, GError **err)
{
    g_autoptr(GError) error = NULL;

    return succeeds(&(struct s3_request){ "DELETE", key }, &error) ||
           error->code == CODE_NOT_FOUND || fail_with(err, error);
}

static int64_t seconds_of(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);

    return time ? g_date_time_to_unix(time) : UNDATED;
}

static void take_name(struct page *page, const char *key)
{
    const char *rest = g_str_has_prefix(key, page->prefix) ? key + strlen(page->prefix) : "";

    page->strayed |= !g_str_has_prefix(key, page->prefix);
    g_free(page->object.name);
    /* As in a folder, none starts with a dot. In a URL, ".." would name the prefix's parent. */
    page->object.name =
        *rest && *rest != '/' && *rest != '.' ? g_strndup(rest, strcspn(rest, "/")) : NULL;
}

static void read_element(const char *parent, const char *name, const char *text, void *arg)
{
    struct page *page = arg;
    bool in_object = g_str_equal(parent, "Contents");

    if (in_object ? g_str_equal(name, "Key") : !page->scan && g_str_equal(parent, "CommonPrefixes"))
        take_name(page, text);
    else if (in_object && g_str_equal(name, "Size"))
        page->object.size = g_ascii_strtoull(text, NULL, 10);
    else if (in_object && g_str_equal(name, "LastModified"))
        page->object.put_seconds = seconds_of(text);
    else if (g_str_equal(name, "IsTruncated"))
        page->ending = g_ascii_strcasecmp(text, "false") == 0 ? LAST : TRUNCATED;
    else if (g_str_equal(name, "NextContinuationToken") && *text && !page->next)
        page->next = g_uri_escape_string(text, NULL, FALSE);
    else if (g_str_equal(name, "ListBucketResult"))
        page->is_listing = true;
    if (!g_str_equal(parent, "ListBucketResult"))
        return;
    if (page->object.name)
        g_array_append_val(page->into, page->object);
    page->object = (struct store_object){ .put_seconds = UNDATED };
}

/* Moves *token on, to NULL after the last page. */
static bool read_page(struct page page, char **token, GError **err)
{
    g_autofree char *prefix = g_uri_escape_string(page.prefix, NULL, FALSE);
    g_autofree char *sent = g_steal_pointer(token);
    g_autofree char *query =
        g_strdup_printf("%s%s%sdelimiter=%%2F&list-type=2&prefix=%s",
                        sent ? "continuation-token=" : "", sent ?: "", sent ? "&" : "", prefix);
    g_autoptr(GBytes) body =
        s3_send(opened, &(struct s3_request){ "GET", .query = query, .most = PAGE_BYTES_MAX }, err);
    bool whole = body && xml_walk(body, read_element, &page) && page.is_listing && !page.strayed;
    g_autofree char *next = page.next;
    bool more = page.ending == UNSAID ? next != NULL : page.ending == TRUNCATED;

    g_free(page.object.name);
    if (!body)
        return false;
    /* Half a listing would have a sweep delete what the other half still needs. */
    if (!whole || (more && (!next || g_strcmp0(next, sent) == 0)))
        return fail(err, CODE_UNAVAILABLE,
                    "the store's listing is incomplete; check that its endpoint is an S3 service");
    *token = more ? g_steal_pointer(&next) : NULL;
    return true;
}

static bool list(const char *prefix, bool scan, GArray *into, GError **err)
{
    g_autofree char *full = g_strconcat(opened->prefix, prefix, "/", NULL);
    g_autofree char *token = NULL;

    do {
        if (!read_page((struct page){ full, scan, into, { .put_seconds = UNDATED } }, &token, err))
            return false;
    } while (token);
    return true;
}

static bool prune(const char *prefix, GError **err)
{
    g_autoptr(GArray) objects = store_scan(prefix, err);

    for (unsigned i = 0; objects && i < objects->len; i++) {
        g_autofree char *key =
            g_strconcat(prefix, "/", g_array_index(objects, struct store_object, i).name, NULL);

        if (!delete_object(key, err))
            return false;
    }
    return objects != NULL;
}

const struct store_backend s3_backend = { open_bucket, put_new,       get,  size_of,
                                          list,        delete_object, prune };
