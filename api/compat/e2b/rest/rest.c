#include "api/compat/e2b/rest/rest.h"

#include <string.h>

#include "api/compat/e2b/base/fields.h"
#include "api/compat/e2b/base/reply.h"
#include "api/compat/e2b/base/sandbox.h"
#include "api/compat/e2b/base/token.h"
#include "api/server/admission.h"
#include "api/server/keys.h"
#include "common/http/body.h"
#include "common/pki/token.h"

#define BODY_MAX ((size_t)256 << 10)
#define BODY_MS 30000
#define PAGE_MAX 100

static const struct route {
    const char *method, *collection;
    const char *action; /* what follows the subject; NULL for the collection itself */
    bool (*serve)(struct rest_call *call, GError **err);
} routes[] = {
    { "POST", "sandboxes", NULL, rest_create },
    { "GET", "sandboxes", NULL, rest_list },
    { "GET", "sandboxes", "", rest_info },
    { "DELETE", "sandboxes", "", rest_kill },
    { "POST", "sandboxes", "connect", rest_connect },
    { "POST", "sandboxes", "timeout", rest_timeout },
    { "POST", "sandboxes", "pause", rest_pause },
    { "POST", "sandboxes", "snapshots", rest_snapshot },
    { "POST", "sandboxes", "fork", rest_fork },
    { "GET", "sandboxes", "metrics", rest_metrics },
    { "PUT", "sandboxes", "network", rest_network },
    { "GET", "snapshots", NULL, rest_list_snapshots },
    { "DELETE", "templates", "", rest_delete_snapshot },
};

/* With what to do about a route of theirs that is not above. */
static const struct collection {
    const char *name, *instead;
} collections[] = {
    { "sandboxes", "docs/e2b.md lists the calls that it has" },
    { "snapshots", "docs/e2b.md lists the calls that it has" },
    { "templates", "use `paddock template import`, or give an image's reference as the template" },
    { "volumes", "use `paddock volume`, and give the volume's name in volumeMounts" },
    { "volumecontent", "mount the volume in a sandbox, and use its files there" },
    { "secrets", "use `paddock grant`" },
};

const char *rest_parameter(const struct rest_call *call, const char *name)
{
    return g_hash_table_lookup(call->query, name) ?: "";
}

bool rest_number(const struct rest_call *call, const char *name, int64_t least, int64_t *out,
                 GError **err)
{
    const char *text = rest_parameter(call, name);

    return !*text || g_ascii_string_to_signed(text, 10, least, UINT32_MAX, out, NULL) ||
           fail(err, CODE_INVALID_ARGUMENT,
                "%s: give a whole number from %" G_GINT64_FORMAT " to %u", name, least, UINT32_MAX);
}

bool rest_limit(const struct rest_call *call, int64_t *out, GError **err)
{
    int64_t asked = PAGE_MAX;
    bool ok = rest_number(call, "limit", 1, &asked, err);

    *out = MIN(asked, PAGE_MAX);
    return ok;
}

static const struct collection *collection_at(const char *path)
{
    size_t length = strcspn(path, "/?");

    for (size_t i = 0; i < G_N_ELEMENTS(collections); i++)
        if (strncmp(path, collections[i].name, length) == 0 && !collections[i].name[length])
            return &collections[i];
    return NULL;
}

/* `parts` are the collection, the subject and the action, as far as there are any. */
static const struct route *route_of(const char *method, char **parts)
{
    const char *action = parts[1] ? parts[2] ?: "" : NULL;

    /* The clients' route for a template's tags is no snapshot's. */
    if (g_str_equal(parts[0], "templates") && g_strcmp0(parts[1], "tags") == 0)
        return NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (g_str_equal(routes[i].method, method) && g_str_equal(routes[i].collection, parts[0]) &&
            g_strcmp0(routes[i].action, action) == 0)
            return &routes[i];
    return NULL;
}

static char *key_hash_in(const http_exchange *exchange, GError **err)
{
    g_autofree char *key = secret_from_e2b(http_header(exchange, "x-api-key") ?: "");
    g_autofree char *authorization = g_strconcat("Bearer ", key, NULL);
    char *hash = key_hash_of(authorization, NULL);

    if (!hash)
        fail(err, CODE_UNAUTHENTICATED,
             "X-API-Key does not hold one of Paddock's keys; `paddock env --e2b` prints yours");
    return hash;
}

static bool follow(const struct route *route, http_exchange *exchange, const char *part,
                   struct rest_call *call, GError **err)
{
    g_autofree char *key_hash = key_hash_in(exchange, err);

    exchange->party = admission_party(key_hash);
    g_autoptr(GHashTable) query = key_hash ? http_query(exchange, err) : NULL;
    g_autoptr(json_t) body = query ? fields_read(exchange, BODY_MAX, BODY_MS, err) : NULL;
    g_autofree char *subject = NULL;

    /* A body that is too large is no matter of pace, which 429 would say. */
    if (error_code(*err) == CODE_RESOURCE_EXHAUSTED)
        (*err)->code = CODE_INVALID_ARGUMENT;
    if (!body || !e2b_tokens_prepare(err))
        return false;
    if (part && !g_str_equal(route->collection, "sandboxes"))
        subject = g_uri_unescape_string(part, NULL) ?: g_strdup("");
    else if (part && !(subject = e2b_id_parse(part, strlen(part))))
        return e2b_fail_absent(part, err);
    call->key_hash = key_hash;
    call->subject = subject;
    call->body = body;
    call->query = query;
    return route->serve(call, err);
}

bool e2b_rest_serve(http_exchange *exchange)
{
    const char *target = http_header(exchange, ":path");

    if (!target)
        return false;
    bool versioned = g_str_has_prefix(target, "/v2/") || g_str_has_prefix(target, "/v3/");
    const char *start = target + (versioned ? strlen("/v2/") : *target == '/');
    const struct collection *collection = collection_at(start);

    if (!collection)
        return false;
    g_autofree char *path = g_strndup(start, strcspn(start, "?"));
    g_auto(GStrv) parts = g_strsplit(path, "/", 3);
    const char *method = http_header(exchange, ":method");
    const struct route *route = route_of(method, parts);
    struct rest_call call = { exchange, .versioned = versioned, .status = 200 };
    g_autoptr(GError) error = NULL;

    if (!route)
        fail(&error, CODE_UNIMPLEMENTED, "Paddock does not support %s /%.200s; %s", method, path,
             collection->instead);
    if (!route || !follow(route, exchange, parts[1], &call, &error))
        e2b_answer_error(exchange, error);
    else if (!call.reply)
        http_respond(exchange, 204, NULL, false);
    else
        e2b_answer(exchange, call.status,
                   call.next_token ? (const char *[]){ "x-next-token", call.next_token, NULL }
                                   : NULL,
                   g_steal_pointer(&call.reply));
    json_decref(call.reply);
    g_free(call.next_token);
    return true;
}
