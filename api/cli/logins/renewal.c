#include "api/cli/logins/renewal.h"

#include "api/calls/replies.h"
#include "api/cli/logins/oauth.h"
#include "api/cli/views/describe.h"
#include "common/grant/header.h"

#define USUAL_LIFE_SECONDS 3600
#define LONGEST_LIFE_SECONDS 1e9

static int64_t now_seconds(void)
{
    return g_get_real_time() / G_USEC_PER_SEC;
}

static int64_t number_of(const json_t *login, const char *key)
{
    return json_integer_value(json_object_get(login, key));
}

int64_t renewal_due_in(const json_t *login)
{
    return number_of(login, "refresh_at") - now_seconds();
}

int64_t renewal_expiry(const json_t *login)
{
    return number_of(login, "expires_at");
}

bool renewal_check_role(const account *who, GError **err)
{
    return who->is_admin || fail(err, CODE_PERMISSION_DENIED,
                                 "a login is stored as a grant, which needs an admin's key");
}

bool renewal_standing(const account *who, const record *self, enum standing *out, GError **err)
{
    /* One page holds all that a tenant may have. */
    g_autoptr(PbListGrantsResponse) all = client_call_paced(
        who->api, METHOD_LIST_GRANTS, &(PbListGrantsRequest)PB_INIT(ListGrantsRequest), err);
    int64_t stamp = number_of(self->login, "grant_stamp");

    *out = GRANT_MISSING;
    for (size_t i = 0; all && i < all->n_grants; i++)
        if (g_str_equal(all->grants[i]->name, self->name))
            *out = self->login && (!stamp || stamp == microseconds_of(all->grants[i]->updated_at))
                       ? GRANT_OURS
                       : GRANT_FOREIGN;
    return all != NULL;
}

static PbGrant *add_grant(const account *who, const record *self, const char *token, GError **err)
{
    PbAddGrantRequest request = PB_INIT(AddGrantRequest);
    const json_t *rules = json_object_get(self->login, "rules");
    g_autofree char **texts = g_new0(char *, json_array_size(rules) + 1);
    char *domain = (char *)text_of(self->login, "domain") ?: "";

    for (size_t i = 0; i < json_array_size(rules); i++)
        texts[request.n_rules++] = (char *)json_string_value(json_array_get(rules, i)) ?: "";
    request.rules = texts;
    request.name = (char *)self->name;
    request.value = (char *)token;
    request.domains = &domain;
    request.n_domains = 1;
    request.header = AUTHORIZATION;
    request.format = BEARER_FORMAT;
    return client_call_paced(who->api, METHOD_ADD_GRANT, &request, err);
}

/* Some servers write it as a string. */
static int64_t life_of(const json_t *tokens)
{
    const char *text = text_of(tokens, "expires_in");
    double seconds = text ? g_ascii_strtod(text, NULL)
                          : json_number_value(json_object_get(tokens, "expires_in"));

    return seconds > 0 ? (int64_t)MIN(seconds, LONGEST_LIFE_SECONDS) : 0;
}

bool renewal_store(const account *who, record *self, const json_t *tokens, GError **err)
{
    int64_t now = now_seconds(), life = life_of(tokens);

    /* Saved first, and as due: the last refresh token is spent, whatever the cluster says. */
    if (text_of(tokens, "refresh_token"))
        json_object_set(self->login, "refresh_token", json_object_get(tokens, "refresh_token"));
    if (text_of(tokens, "scope"))
        json_object_set(self->login, "scope", json_object_get(tokens, "scope"));
    json_object_del(self->login, "refresh_at");
    json_object_del(self->login, "grant_stamp");
    g_autoptr(PbGrant) grant =
        login_save(self, err) ? add_grant(who, self, text_of(tokens, "access_token"), err) : NULL;
    if (!grant)
        return false;
    say_pending(grant->pending_sandboxes);
    int64_t half = MAX((life ?: USUAL_LIFE_SECONDS) / 2, 1);
    json_object_update_new(self->login, json_pack("{sI sI sI}", "grant_stamp",
                                                  (json_int_t)microseconds_of(grant->updated_at),
                                                  "expires_at", (json_int_t)(life ? now + life : 0),
                                                  "refresh_at", (json_int_t)now + half));
    return login_save(self, err);
}

static bool check_standing(const account *who, const record *self, bool asked, GError **err)
{
    enum standing standing;

    if (!renewal_check_role(who, err) || !renewal_standing(who, self, &standing, err))
        return false;
    if (standing == GRANT_FOREIGN)
        return fail(err, CODE_ALREADY_EXISTS,
                    "the grant has been given another secret; forget the login with `paddock grant "
                    "mcp remove %s`, or remove that grant and refresh",
                    self->name);
    return asked || standing == GRANT_OURS ||
           fail(err, CODE_NOT_FOUND,
                "its grant was removed; `paddock grant mcp refresh %s` brings it back", self->name);
}

bool renewal_refresh(const account *who, record *self, bool asked, GError **err)
{
    const char *token = text_of(self->login, "refresh_token");
    g_autoptr(GString) form = g_string_new(NULL);
    g_autoptr(GError) error = NULL;

    if (token && !check_standing(who, self, asked, err))
        return false;
    WEB_FORM(form, "grant_type", "refresh_token", "refresh_token", token);
    g_autoptr(json_t) tokens = token ? oauth_tokens(self->login, form, self->lock, &error) : NULL;
    if (tokens)
        return renewal_store(who, self, tokens, err);
    if (token && error_code(error) != CODE_UNAUTHENTICATED)
        return fail_with(err, error);
    return fail(err, CODE_UNAUTHENTICATED,
                "%s; log in again with `paddock grant mcp auth %s --name %s`",
                error ? error->message : "the server gave no refresh token",
                text_of(self->login, "url"), self->name);
}
