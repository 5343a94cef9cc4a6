/* The group grant mcp. */
#include "api/cli/base/values.h"
#include "api/cli/logins/consent.h"
#include "api/cli/logins/discovery.h"
#include "api/cli/logins/oauth.h"
#include "api/cli/logins/renewal.h"
#include "api/cli/options/command.h"
#include "api/cli/views/describe.h"
#include "common/grant/header.h"
#include "common/grant/rules.h"

#define OFFLINE "offline_access"

static struct {
    char *name, *client_id, *secret_variable, *scopes, *port;
    char **rules;
    gboolean no_browser;
} given;

static const GOptionEntry auth_options[] = {
    OPTION_TEXT("name", &given.name, "NAME", "The grant's name (example-com for mcp.example.com)"),
    OPTION_TEXT("scopes", &given.scopes, "'A B'", "Ask for these (those that the server names)"),
    OPTION_LIST("rule", &given.rules, "RULE", "Allow or deny requests (the server's own path)"),
    OPTION_FLAG("no-browser", &given.no_browser, "Print the address, and take the answer on stdin"),
    OPTION_TEXT("client-id", &given.client_id, "ID", "Use this client, and register none"),
    OPTION_TEXT("client-secret-env", &given.secret_variable, "VARIABLE",
                "Take that client's secret from this variable"),
    OPTION_TEXT("port", &given.port, "PORT", "Redirect to http://127.0.0.1:PORT/callback (any)"),
    { 0 },
};

static json_t *summary_of(const record *self)
{
    PbTimestamp expiry = PB_INIT(Timestamp);

    expiry.seconds = renewal_expiry(self->login);
    g_autofree char *time = expiry.seconds ? describe_time(&expiry, "") : NULL;
    return json_pack("{ss ss ss? ss ss? sb}", "name", self->name, "url",
                     text_of(self->login, "url"), "issuer", text_of(self->login, "issuer"),
                     "scopes", text_of(self->login, "scope") ?: "", "expires_at", time,
                     "refreshable", text_of(self->login, "refresh_token") != NULL);
}

static bool report(const struct invocation *call, const record *self)
{
    if (call->json)
        print_json(summary_of(self));
    else
        print_line("%s", self->name);
    return true;
}

static bool set_text(json_t *login, const char *key, const char *option, char *text, GError **err)
{
    return !text || (parse_text(option, text, &text, err) &&
                     (json_object_set_new(login, key, json_string(text)) == 0 ||
                      fail(err, CODE_INVALID_ARGUMENT, "%s must be UTF-8 text", option)));
}

static bool add_rule(json_t *login, const char *text, GError **err)
{
    g_autofree char *rule = rule_canonical(text, err);

    if (!json_object_get(login, "rules"))
        json_object_set_new(login, "rules", json_array());
    return rule &&
           (json_array_append_new(json_object_get(login, "rules"), json_string(rule)) == 0 ||
            fail(err, CODE_INVALID_ARGUMENT, "a rule must be UTF-8 text"));
}

static bool read_options(json_t *login, GError **err)
{
    const char *secret = given.secret_variable ? variable(given.secret_variable) : NULL;

    if (given.secret_variable && (!secret || !given.client_id))
        return fail(
            err, CODE_INVALID_ARGUMENT,
            "--client-secret-env needs --client-id, and the name of a variable that is set");
    for (char **rule = given.rules; rule && *rule; rule++)
        if (!add_rule(login, *rule, err))
            return false;
    return set_text(login, "client_id", "--client-id", given.client_id, err) &&
           set_text(login, "client_secret", "the client's secret", (char *)secret, err) &&
           set_text(login, "scope", "--scopes", given.scopes, err);
}

static bool read_server(json_t *login, const char *url, GError **err)
{
    g_autoptr(GUri) server = web_url("the server", url, false, err);

    if (!server)
        return false;
    g_autofree char *host = g_ascii_strdown(g_uri_get_host(server), -1);
    int port = g_uri_get_port(server);
    if (g_hostname_is_ip_address(host))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a grant is for a name; give the server's in the URL");
    json_object_set_new(login, "url", json_string(url));
    json_object_set_new(login, "domain", json_sprintf("%s:%d", host, port < 0 ? HTTPS_PORT : port));
    given.name =
        given.name
            ?: g_strdelimit(g_strdup(host + (g_str_has_prefix(host, "mcp.") ? strlen("mcp.") : 0)),
                            ".", '-');
    return true;
}

static bool check_name_is_free(const account *who, const record *old, const json_t *login,
                               GError **err)
{
    enum standing standing;

    if (!renewal_standing(who, old, &standing, err))
        return false;
    return (standing != GRANT_FOREIGN &&
            (!old->login || g_str_equal(text_of(old->login, "url"), text_of(login, "url")))) ||
           fail(err, CODE_ALREADY_EXISTS,
                "the name %s is taken by another grant or login; choose one with --name, or remove "
                "that",
                old->name);
}

/* Logging in again must not widen what the first login was held to. */
static void inherit(json_t *login, const json_t *old)
{
    static const char *const keys[] = { "rules", "scope" };

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!json_object_get(login, keys[i]))
            json_object_set(login, keys[i], json_object_get(old, keys[i]));
}

/* One host may carry the servers of many owners. */
static bool confine(json_t *login, GError **err)
{
    g_autoptr(GUri) resource = web_url("the resource", text_of(login, "resource"), false, err);
    g_autofree char *escaped = resource ? web_path(resource) : NULL;
    g_autofree char *path = escaped ? g_uri_unescape_string(escaped, "/") : NULL;

    return resource &&
           (json_object_get(login, "rules") ||
            (path && !strchr(path, '*') && add_rule(login, cell("allow * %s/**", path), NULL)) ||
            fail(err, CODE_INVALID_ARGUMENT, "the server's path makes no rule; give a --rule"));
}

/* OpenID's servers give a refresh token only for this scope. */
static void ask_to_stay(json_t *login, const json_t *metadata)
{
    const char *scope = text_of(login, "scope");

    if (scope && !strstr(scope, OFFLINE) && list_has(metadata, "scopes_supported", OFFLINE))
        json_object_set_new(login, "scope", json_sprintf("%s " OFFLINE, scope));
}

static bool store(const struct invocation *call, const account *who, json_t *login,
                  const json_t *tokens, GError **err)
{
    g_autoptr(record) self = login_edit(who, given.name, err);

    if (!self || !check_name_is_free(who, self, login, err))
        return false;
    json_decref(self->login);
    self->login = json_incref(login);
    if (!renewal_store(who, self, tokens, err))
        return false;
    if (!text_of(login, "refresh_token"))
        say("the server gave no refresh token, so log in again when this one expires");
    if (!call->json)
        say("a sandbox with `--grant %s` is logged in to %s", self->name, text_of(login, "url"));
    return report(call, self);
}

static bool auth(struct invocation *call, GError **err)
{
    const char *url = command_operand(call, "server's URL", err);
    g_autoptr(json_t) login = json_object();
    uint64_t port = 0;

    if (!url || !read_server(login, url, err) || !read_options(login, err) ||
        !parse_count("--port", given.port, 1, UINT16_MAX, &port, err))
        return false;
    const account *who = account_find(err);
    g_autoptr(record) old = who ? login_read(who, given.name, err) : NULL;
    if (!old || !renewal_check_role(who, err) || !check_name_is_free(who, old, login, err))
        return false;
    inherit(login, old->login);
    g_autoptr(json_t) metadata = discover(login, err);
    if (!metadata || !confine(login, err))
        return false;
    ask_to_stay(login, metadata);
    g_autoptr(json_t) tokens = consent_obtain(
        login, metadata, &(struct consent_options){ (int)port, given.no_browser }, err);
    return tokens && store(call, who, login, tokens, err);
}

static const struct command auth_command = {
    .name = "auth",
    .summary = "Log in to an MCP server, store its token as a grant, and print the grant's name",
    .usage = "URL [OPTIONS]",
    .example = "paddock grant mcp auth https://mcp.example.com/mcp --scopes 'read write'",
    .options = { auth_options },
    .takes_operand = true,
    .run = auth,
};

static bool list(struct invocation *call, GError **err)
{
    const account *who = account_find(err);
    g_autoptr(GPtrArray) names = login_names();
    g_autoptr(json_t) all = json_array();
    g_autoptr(table) rows = table_new();

    if (!who)
        return false;
    table_add(rows, "NAME", "SERVER", "EXPIRES", "REFRESH", "SCOPES", NULL);
    for (unsigned i = 0; i < names->len; i++) {
        g_autoptr(record) each = login_read(who, names->pdata[i], err);

        if (!each)
            return false;
        if (!each->login)
            continue;
        json_t *row = summary_of(each);
        json_array_append_new(all, row);
        table_add(rows, each->name, text_of(row, "url"), or_dash(text_of(row, "expires_at")),
                  text_of(each->login, "refresh_token") ? "yes" : "no",
                  or_dash(text_of(row, "scopes")), NULL);
    }
    if (call->json)
        print_json(json_incref(all));
    else
        table_show(rows, print_line);
    return true;
}

static const struct command list_command = {
    .name = "list",
    .summary = "List this machine's logins for the tenant, without their tokens",
    .usage = "[OPTIONS]",
    .example = "paddock grant mcp list",
    .run = list,
};

static record *edit_named(const struct invocation *call, const account **who, GError **err)
{
    const char *name = command_operand(call, "login", err);

    if (!name || !(*who = account_find(err)))
        return NULL;
    bool may_exist = login_may_exist(name);
    g_autoptr(record) self = may_exist ? login_edit(*who, name, err) : NULL;
    if (may_exist && (!self || self->login))
        return g_steal_pointer(&self);
    fail(err, CODE_NOT_FOUND,
         "this machine has no login %.80s for this tenant; see `paddock grant mcp list`", name);
    return NULL;
}

static bool refresh(struct invocation *call, GError **err)
{
    const account *who = NULL;
    g_autoptr(record) self = edit_named(call, &who, err);

    return self && renewal_refresh(who, self, true, err) && report(call, self);
}

static const struct command refresh_command = {
    .name = "refresh",
    .summary = "Give a login's grant a new token now, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock grant mcp refresh example-com",
    .takes_operand = true,
    .operand_kind = "LOGIN",
    .run = refresh,
};

static bool remove_login(struct invocation *call, GError **err)
{
    PbRemoveGrantRequest request = PB_INIT(RemoveGrantRequest);
    const account *who = NULL;
    g_autoptr(record) self = edit_named(call, &who, err);
    g_autoptr(PbRemoveGrantResponse) reply = NULL;
    g_autoptr(GError) error = NULL;
    enum standing standing;

    if (!self || !renewal_standing(who, self, &standing, err))
        return false;
    request.name = (char *)self->name;
    if (standing == GRANT_OURS &&
        !(reply = client_call_paced(who->api, METHOD_REMOVE_GRANT, &request, err)))
        return false;
    if (reply)
        say_pending(reply->pending_sandboxes);
    if (standing == GRANT_FOREIGN)
        say("the grant %s stays, since it has been given another secret", self->name);
    if (!oauth_revoke(self->login, &error))
        say("%s; withdraw Paddock's access in your account there", error->message);
    return login_delete(self, err) && report(call, self);
}

static const struct command remove_command = {
    .name = "remove",
    .summary = "Revoke and forget a login, delete its grant, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock grant mcp remove example-com",
    .takes_operand = true,
    .operand_kind = "LOGIN",
    .run = remove_login,
};

const struct command grant_mcp_command = {
    .name = "mcp",
    .summary = "Log in to MCP servers with OAuth, for sandboxes to use",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock grant mcp auth https://mcp.example.com/mcp",
    .commands = COMMANDS(&auth_command, &list_command, &refresh_command, &remove_command),
};
