#include "api/cli/agents/agents.h"

#include <unistd.h>

#include "api/cli/base/place.h"
#include "api/cli/base/values.h"
#include "common/json/json.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define OPENAI_CLAIMS "https://api.openai.com/auth"

static bool check_unexpired(double unix_seconds, GError **err)
{
    return unix_seconds <= 0 || unix_seconds * G_USEC_PER_SEC > (double)g_get_real_time() ||
           fail(err, CODE_FAILED_PRECONDITION, "it has expired");
}

static bool take_token(const json_t *token, struct agent_login *out, GError **err)
{
    out->token = g_strdup(json_string_value(token));
    return json_string_length(token) || fail(err, CODE_NOT_FOUND, "it has no access token");
}

static bool read_claude_login(const json_t *file, const char *placeholder, struct agent_login *out,
                              GError **err)
{
    const json_t *login = json_object_get(file, "claudeAiOauth");

    return take_token(json_object_get(login, "accessToken"), out, err) &&
           check_unexpired(json_number_value(json_object_get(login, "expiresAt")) / 1000, err);
}

/* NULL unless the token is a JWT. */
static json_t *claims_of(const json_t *token)
{
    g_auto(GStrv) parts = g_strsplit(json_string_value(token) ?: "", ".", -1);
    gsize size = 0;

    if (g_strv_length(parts) != 3)
        return NULL;
    g_autofree char *padded =
        g_strconcat(g_strdelimit(g_strdelimit(parts[1], "-", '+'), "_", '/'), "===", NULL);
    padded[(strlen(parts[1]) + 3) / 4 * 4] = '\0';
    g_autofree guchar *bytes = g_base64_decode(padded, &size);
    return json_loadb((char *)bytes, size, 0, NULL);
}

static const char *base64url(const char *text)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));

    g_strdelimit(g_strdelimit(encoded, "+", '-'), "/", '_');
    return cell("%.*s", (int)strcspn(encoded, "="), encoded);
}

/* Codex reads its account and blueprint from the ID token, and does not check the signature. */
static const char *unsigned_id_token(const json_t *real)
{
    g_autoptr(json_t) claims = claims_of(real);
    const json_t *account = json_object_get(claims, OPENAI_CLAIMS);
    g_autoptr(json_t) kept =
        json_pack("{s{sO* sO*}}", OPENAI_CLAIMS, "chatgpt_account_id",
                  json_object_get(account, "chatgpt_account_id"), "chatgpt_plan_type",
                  json_object_get(account, "chatgpt_plan_type"));
    g_autoptr(GString) text = json_line(kept);

    return cell("%s.%s.none", base64url("{\"alg\":\"none\"}"), base64url(text->str));
}

static bool read_codex_login(const json_t *file, const char *placeholder, struct agent_login *out,
                             GError **err)
{
    const json_t *tokens = json_object_get(file, "tokens");
    g_autoptr(json_t) claims = claims_of(json_object_get(tokens, "access_token"));
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *refreshed = g_date_time_format_iso8601(now);

    out->stand_in = json_pack("{s{ss ss ss sO*} ss}", "tokens", "id_token",
                              unsigned_id_token(json_object_get(tokens, "id_token")),
                              "access_token", placeholder, "refresh_token", "", "account_id",
                              json_object_get(tokens, "account_id"), "last_refresh", refreshed);
    return take_token(json_object_get(tokens, "access_token"), out, err) &&
           check_unexpired(json_number_value(json_object_get(claims, "exp")), err);
}

/* A login can do more than ask a model, such as make keys or read chats, so each has rules. */
static const struct agent agents[] = {
    {
        .name = "claude",
        .setup = "",
        .batch = "--print",
        .batch_synonyms = WORDS("--print", "-p"),
        .unasking = "--dangerously-skip-permissions",
        .choices = WORDS("--dangerously-skip-permissions", "--permission-mode"),
        .provider = "anthropic",
        .key_variable = "ANTHROPIC_API_KEY",
        .folder_variable = "CLAUDE_CONFIG_DIR",
        .folder = ".claude",
        .login_file = ".credentials.json",
        .read_login = read_claude_login,
        .login_domain = "api.anthropic.com",
        .login_rules = WORDS("allow * /v1/**", "allow GET /api/claude_code/**"),
        .login_variable = "CLAUDE_CODE_OAUTH_TOKEN",
    },
    {
        .name = "codex",
        /* Only its own file gives a key to all of its modes. */
        .setup = "folder=${CODEX_HOME:-$HOME/.codex}\n"
                 "login=${" LOGIN_VARIABLE "-}\n"
                 "[ -n \"$login\" ] || [ -z \"${OPENAI_API_KEY-}\" ] ||\n"
                 "    login=\"{\\\"OPENAI_API_KEY\\\": \\\"$OPENAI_API_KEY\\\"}\"\n"
                 "mkdir -p \"$folder\"\n"
                 "[ -z \"$login\" ] || printf %s \"$login\" >\"$folder/auth.json\"\n",
        .batch = "exec",
        .batch_synonyms = WORDS("exec"),
        .unasking = "--dangerously-bypass-approvals-and-sandbox",
        .choices =
            WORDS("--dangerously-bypass-approvals", "--yolo", "--sandbox", "-s", "--full-auto"),
        .provider = "openai",
        .key_variable = "OPENAI_API_KEY",
        .folder_variable = "CODEX_HOME",
        .folder = ".codex",
        .login_file = "auth.json",
        .read_login = read_codex_login,
        .login_domain = "chatgpt.com",
        .login_rules =
            WORDS("allow * /backend-api/codex/**", "allow GET /backend-api/wham/accounts/check",
                  "allow GET /backend-api/wham/config/**", "allow GET /backend-api/wham/usage"),
    },
};

const struct agent *agent_find(char *const *argv)
{
    for (size_t i = 0; argv && *argv && i < G_N_ELEMENTS(agents); i++)
        if (g_str_equal(*argv, agents[i].name))
            return &agents[i];
    return NULL;
}

static bool has_any(char *const *argv, const char *const *words, bool by_start)
{
    for (; *argv; argv++)
        for (const char *const *word = words; *word; word++)
            if (by_start ? g_str_has_prefix(*argv, *word) : g_str_equal(*argv, *word))
                return true;
    return false;
}

char **agent_argv(const struct agent *self, char *const *argv, bool prompted)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    const char *input = prompted ? " <\"$" PROMPT_VARIABLE "\"" : "";

    if (prompted || *self->setup)
        g_strv_builder_add_many(words, "sh", "-ec", cell("%sexec \"$@\"%s", self->setup, input),
                                "sh", NULL);
    g_strv_builder_add(words, *argv);
    if (prompted && !has_any(argv, self->batch_synonyms, false))
        g_strv_builder_add(words, self->batch);
    /* Nobody is there to be asked, and the sandbox is what confines it. */
    if (prompted && !has_any(argv, self->choices, true))
        g_strv_builder_add(words, self->unasking);
    g_strv_builder_addv(words, (const char **)argv + 1);
    return g_strv_builder_end(words);
}

/* No error quotes the file. Its refresh token is never sent, so the user's own login lives on. */
static bool read_login(const struct agent *self, const char *grant, struct agent_login *out,
                       GError **err)
{
    const char *folder =
        variable(self->folder_variable) ?: cell("%s/%s", g_get_home_dir(), self->folder);
    const char *path = cell("%s/%s", folder, self->login_file);
    g_autoptr(json_t) file = json_load_file(path, 0, NULL);
    g_autoptr(GError) error = NULL;

    return (file && self->read_login(file, cell("paddock-grant-%s", grant), out, &error)) ||
           fail(err, CODE_FAILED_PRECONDITION,
                "cannot use the login in %s: %s; run %s on this machine to log in", path,
                error ? error->message : "it is missing or is not JSON", self->name);
}

static bool read_key(const struct agent *self, struct agent_login *out, GError **err)
{
    out->token = g_strstrip(g_strdup(variable(self->key_variable) ?: ""));
    return *out->token ||
           fail(err, CODE_FAILED_PRECONDITION,
                "%s is not set here; export it, or use --agent-auth login", self->key_variable);
}

static bool store(client *api, const struct agent *self, bool is_key, const char *name,
                  char *secret, GError **err)
{
    PbAddGrantRequest request = PB_INIT(AddGrantRequest);

    request.name = (char *)name;
    request.value = secret;
    if (is_key) {
        request.provider = (char *)self->provider;
    } else {
        request.domains = (char **)&self->login_domain;
        request.rules = (char **)self->login_rules;
        request.n_rules = g_strv_length(request.rules);
        request.variables = (char **)&self->login_variable;
        request.n_domains = 1;
        request.n_variables = self->login_variable != NULL;
    }
    g_autoptr(PbGrant) grant = client_call_paced(api, METHOD_ADD_GRANT, &request, err);
    return grant || fail_within(err, "store the grant %s: ", name);
}

const char *agent_grant(client *api, const struct agent *self, const char *kind,
                        const char **stand_in, GError **err)
{
    /* Two people in one tenant must not replace each other's. */
    g_autofree char *person = place_digest(cell("user %u", getuid()));
    const char *name = cell("%s-%s-%.8s", self->name, kind, person);
    bool is_key = g_str_equal(kind, "key");
    struct agent_login login = { 0 };
    bool ok = (is_key ? read_key(self, &login, err) : read_login(self, name, &login, err)) &&
              store(api, self, is_key, name, login.token, err);
    g_autoptr(GString) text = login.stand_in ? json_line(login.stand_in) : NULL;

    *stand_in = text ? cell("%s", text->str) : NULL;
    json_decref(login.stand_in);
    g_free(login.token);
    return ok ? name : NULL;
}
