/* What an S3 service answers. A sweep deletes by its listings, so none may be short or too old. */
#include "common/http/body.h"
#include "common/http/server.h"
#include "common/store/store.h"
#include "tests/fuzz/fuzz.h"

#define PREFIX "p"
#define TIME "<LastModified>1970-01-01T00:00:07Z</LastModified>"
#define TIME_SECONDS 7

/* How a service writes an object, and ends a page after it. */
enum {
    UNDATED = 1,
    IN_CDATA = 2,
    ENDS_PAGE = 4,
    CAPITAL = 8,
    UNSAID = 16,
    SLASH_ENCODED = 32
};

static struct {
    GPtrArray *pages;
    unsigned asked;
    int status;
    GArray *objects;
} service;

static void answer(http_exchange *http, void *unused)
{
    GBytes *page = piece_at(service.pages, service.asked++);

    http_answer(http, service.status, "application/xml", NULL, g_bytes_get_data(page, NULL),
                g_bytes_get_size(page));
}

static void open_store(void)
{
    static const struct http_server_config config = { "127.0.0.1:0", .serve = answer };
    static struct http_server *server;

    if (server)
        return;
    server = http_server_start(&config, NULL);
    g_autofree char *setting =
        g_strconcat("s3://b?endpoint=http://", http_server_address(server), NULL);

    g_setenv("no_proxy", "*", TRUE);
    g_setenv("AWS_ACCESS_KEY_ID", "id", TRUE);
    g_setenv("AWS_SECRET_ACCESS_KEY", "secret", TRUE);
    store_open(setting);
}

static bool scan_blocking(void *unused, GError **err)
{
    return (service.objects = store_scan(PREFIX, err));
}

static GArray *scan(GPtrArray *pages, int status)
{
    g_autoptr(GError) error = NULL;

    open_store();
    service = (typeof(service)){ pages, .status = status };
    /* A complaint may echo the credentials, so no more than a plain word of it is shown. */
    if (!fiber_offload(scan_blocking, NULL, &error))
        g_assert(g_regex_match_simple("^[ -;?-~]{1,250}$", error->message, G_REGEX_RAW, 0));
    g_assert(service.asked > 0);
    return service.objects;
}

static void read_pages(GBytes *input)
{
    g_autoptr(GPtrArray) pages = pieces_of(input);
    g_autoptr(GArray) objects = scan(pages, 200);
    unsigned dated = 0;

    for (unsigned i = 0; objects && i < objects->len; i++) {
        const struct store_object *object = &g_array_index(objects, struct store_object, i);

        /* It goes into the URL of a deletion. */
        g_assert(*object->name && *object->name != '.' && !strchr(object->name, '/'));
        dated += object->put_seconds != G_MAXUINT32;
    }
    g_assert(dated <= count_of("<LastModified", input));
}

static void read_complaint(GBytes *input)
{
    g_autoptr(GPtrArray) pages = pieces_of(input);

    /* That one is tried again, after a pause. */
    g_assert(count_of("Timeout", input) || !scan(pages, 403));
}

static GPtrArray *write_pages(const uint8_t *styles, size_t count)
{
    g_autoptr(GString) text = g_string_new("<ListBucketResult>");

    for (size_t i = 0; i < count; i++) {
        uint8_t style = styles[i];

        g_string_append_printf(text, "<Contents><Key>%s" PREFIX "%s%zu%s</Key>%s</Contents>",
                               style & IN_CDATA ? "<![CDATA[" : "",
                               style & SLASH_ENCODED ? "%2F" : "/", i,
                               style & IN_CDATA ? "]]>" : "", style & UNDATED ? "" : TIME);
        if ((style & ENDS_PAGE) && !(style & UNSAID))
            g_string_append_printf(text, "<IsTruncated>%crue</IsTruncated>",
                                   style & CAPITAL ? 'T' : 't');
        if (style & ENDS_PAGE)
            g_string_append_printf(text,
                                   "<NextContinuationToken>%zu</NextContinuationToken>"
                                   "</ListBucketResult>\n~\n<ListBucketResult>",
                                   i);
    }
    g_string_append(text, "<IsTruncated>false</IsTruncated></ListBucketResult>");
    g_autoptr(GBytes) all = g_bytes_new_static(text->str, text->len);

    return pieces_of(all);
}

/* Each byte is the style of an object. They are all found, or else the listing is refused. */
static void read_styles(GBytes *input)
{
    const uint8_t *styles = g_bytes_get_data(input, NULL);
    size_t count = MIN(g_bytes_get_size(input), 8);
    g_autoptr(GPtrArray) pages = write_pages(styles, count);
    g_autoptr(GArray) objects = scan(pages, 200);

    g_assert(objects ? objects->len == count : count_of("%2F", pages->pdata[service.asked - 1]));
    for (size_t i = 0; objects && i < count; i++) {
        const struct store_object *object = &g_array_index(objects, struct store_object, i);

        g_assert(g_ascii_strtoull(object->name, NULL, 10) == i);
        g_assert(object->put_seconds == (styles[i] & UNDATED ? G_MAXUINT32 : TIME_SECONDS));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct decoder decoders[] = {
        { 'p', read_pages },
        { 'c', read_complaint },
        { 's', read_styles },
        { 0 },
    };

    return decode_on_loop(decoders, data, size);
}
