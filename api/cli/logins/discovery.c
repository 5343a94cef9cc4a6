#include "api/cli/logins/discovery.h"

#include "api/cli/base/print.h"

#define RESOURCE_PATH "/.well-known/oauth-protected-resource"
#define OAUTH_PATH "/.well-known/oauth-authorization-server"
#define OPENID_PATH "/.well-known/openid-configuration"
#define PING "{\"jsonrpc\":\"2.0\",\"id\":1,\"method\":\"ping\"}"

/* The pattern takes each parameter whole, so that none is found inside another's quotes. */
static const char *parameter(const char *challenge, const char *name)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("(?<![\\w-])([\\w-]++) *+= *+(?|\"((?:[^\"\\\\]|\\\\.)*+)\"|([^\\s,]*+))",
                    G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(pattern, challenge, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *key = g_match_info_fetch(match, 1);
        g_autofree char *value = g_match_info_fetch(match, 2);

        if (g_ascii_strcasecmp(key, name) == 0 && *value)
            return cell("%s", value);
    }
    return NULL;
}

/* Sets *found to the first document that has `key`, if any has. */
static bool fetch_first(const char *const *urls, const char *key, json_t **found, GError **err)
{
    for (; *urls && !*found; urls++) {
        g_autoptr(web_reply) reply = web_send(&(struct web_request){ *urls }, err);

        if (!reply)
            return false;
        if (reply->status == 200 && json_object_get(reply->json, key))
            *found = json_incref(reply->json);
    }
    return true;
}

/* Whether `inner` is `outer`, or with `below` is under it. */
static bool is_within(GUri *inner, GUri *outer, bool below)
{
    g_autofree char *origin = web_origin(inner), *outer_origin = web_origin(outer);
    g_autofree char *path = web_path(inner), *outer_path = web_path(outer);
    size_t size = strlen(outer_path);

    return g_str_equal(origin, outer_origin) && g_str_has_prefix(path, outer_path) &&
           (!path[size] || (below && path[size] == '/'));
}

static json_t *join_scopes(const json_t *list)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < json_array_size(list); i++)
        g_string_append_printf(text, "%s%s", i ? " " : "",
                               json_string_value(json_array_get(list, i)) ?: "");
    return json_string(text->str);
}

static bool read_resource(json_t *login, GUri *server, const json_t *document, GError **err)
{
    const char *resource = text_of(document, "resource");
    g_autoptr(GUri) named = web_url("the server's resource", resource, false, err);

    /* Otherwise one server could be handed a token that is good at another. */
    if (!named || !is_within(server, named, true))
        return named && fail(err, CODE_FAILED_PRECONDITION,
                             "the server asks for a token for %.200s, which is another server; if "
                             "you trust that one, give its URL",
                             resource);
    json_object_set_new(login, "resource", json_string(resource));
    json_object_set(login, "issuer",
                    json_array_get(json_object_get(document, "authorization_servers"), 0));
    if (!text_of(login, "scope"))
        json_object_set_new(login, "scope",
                            join_scopes(json_object_get(document, "scopes_supported")));
    return true;
}

static bool find_issuer(json_t *login, GError **err)
{
    const char *url = text_of(login, "url");
    g_autoptr(GUri) server = web_url("the server", url, false, err);
    g_autoptr(web_reply) probe =
        server ? web_send(&(struct web_request){ url, PING, true }, err) : NULL;
    g_autoptr(json_t) document = NULL;

    if (!probe)
        return false;
    g_autofree char *origin = web_origin(server), *path = web_path(server);
    const char *named = parameter(probe->challenge, "resource_metadata");
    g_autoptr(GUri) checked = named ? web_url("the server's metadata", named, false, err) : NULL;
    const char *const places[] = { named ?: cell("%s" RESOURCE_PATH "%s", origin, path),
                                   cell("%s" RESOURCE_PATH, origin), NULL };

    if ((named && !checked) || !fetch_first(places, "resource", &document, err))
        return false;
    if (!text_of(login, "scope"))
        json_object_set_new(login, "scope", json_string(parameter(probe->challenge, "scope")));
    /* In the protocol's revision of March 2025, a server is its own issuer. */
    json_object_set_new(login, "resource", json_string(cell("%s%s", origin, path)));
    json_object_set_new(login, "issuer", json_string(origin));
    return !document || read_resource(login, server, document, err);
}

/* A server elsewhere may not aim requests at this machine's own plain ports. */
static bool check_endpoints(const json_t *metadata, bool plain, GError **err)
{
    static const char *const keys[] = { "authorization_endpoint", "token_endpoint",
                                        "registration_endpoint", "revocation_endpoint" };
    const size_t required = 2;

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (i >= required && !text_of(metadata, keys[i]))
            continue;
        g_autoptr(GUri) url = web_url(cell("the authorization server's %s", keys[i]),
                                      text_of(metadata, keys[i]), plain, err);
        if (!url)
            return false;
    }
    return true;
}

static bool check_metadata(const json_t *metadata, GUri *issuer, GError **err)
{
    g_autoptr(GUri) claimed = web_url("", text_of(metadata, "issuer"), true, NULL);

    if (!claimed || !is_within(claimed, issuer, false))
        return fail(err, CODE_FAILED_PRECONDITION,
                    "the authorization server's metadata is of another issuer, \"%.200s\"; tell "
                    "the server's owner",
                    text_of(metadata, "issuer") ?: "");
    if (!list_has(metadata, "code_challenge_methods_supported", "S256"))
        return fail(
            err, CODE_FAILED_PRECONDITION,
            "the authorization server lacks PKCE with S256, which MCP requires; get a token "
            "another way, and use `paddock grant add`");
    return check_endpoints(metadata, web_is_plain(issuer), err);
}

json_t *discover(json_t *login, GError **err)
{
    g_autoptr(GUri) issuer = find_issuer(login, err) ? web_url("the authorization server",
                                                               text_of(login, "issuer"), true, err)
                                                     : NULL;
    g_autoptr(json_t) metadata = NULL;

    if (!issuer)
        return NULL;
    g_autofree char *origin = web_origin(issuer), *path = web_path(issuer);
    const char *const places[] = { cell("%s" OAUTH_PATH "%s", origin, path),
                                   cell("%s" OPENID_PATH "%s", origin, path),
                                   *path ? cell("%s%s" OPENID_PATH, origin, path) : NULL, NULL };
    if (!fetch_first(places, "issuer", &metadata, err))
        return NULL;
    if (!metadata)
        fail(err, CODE_NOT_FOUND,
             "%s%s describes no OAuth login; check the URL, or if the server takes a key, use "
             "`paddock grant add`",
             origin, path);
    if (!metadata || !check_metadata(metadata, issuer, err))
        return NULL;
    json_object_set(login, "issuer", json_object_get(metadata, "issuer"));
    json_object_set(login, "token_endpoint", json_object_get(metadata, "token_endpoint"));
    json_object_set(login, "revocation_endpoint", json_object_get(metadata, "revocation_endpoint"));
    return g_steal_pointer(&metadata);
}
