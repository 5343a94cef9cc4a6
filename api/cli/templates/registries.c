/* The template group's commands about registries. */
#include "api/cli/base/values.h"
#include "api/cli/client/client.h"
#include "api/cli/options/prompt.h"
#include "api/cli/views/describe.h"

#define TEMPLATES_PER_TENANT_MAX 1000000

static struct {
    char *user, *most;
    char **allow, **disallow;
    gboolean reset;
} given;

static const GOptionEntry login_options[] = {
    OPTION_TEXT("user", &given.user, "NAME", "Whose password or token it is"),
    { 0 },
};

static const GOptionEntry rules_options[] = {
    OPTION_LIST("allow", &given.allow, "HOST[:PORT]", "Let pulls reach this host, or *.HOST"),
    OPTION_LIST("disallow", &given.disallow, "HOST[:PORT]", "Take this off the list"),
    OPTION_TEXT("max-templates", &given.most, "N", "How many each tenant may have (10000)"),
    OPTION_FLAG("reset", &given.reset, "First go back to the defaults"),
    { 0 },
};

static bool change_login(const struct invocation *call, enum method_id method, const void *request,
                         GError **err)
{
    g_autoptr(PbRegistryLogin) login = client_call_once(method, request, err);

    if (login)
        print_reply(call->json, login, "%s", login->registry);
    return login != NULL;
}

static bool login(struct invocation *call, GError **err)
{
    PbSetRegistryLoginRequest request = PB_INIT(SetRegistryLoginRequest);

    if (!(request.registry = command_operand(call, "registry", err)) ||
        !parse_text("--user", given.user, &request.user, err))
        return false;
    if (!given.user)
        return fail(err, CODE_INVALID_ARGUMENT, "no user was named; give --user NAME");
    g_autofree char *password = request.password = prompt_secret("Password: ", err);
    return password && change_login(call, METHOD_SET_REGISTRY_LOGIN, &request, err);
}

const struct command template_login_command = {
    .name = "login",
    .summary = "Keep the tenant's login for a registry; the password comes on stdin",
    .usage = "REGISTRY --user NAME [OPTIONS]",
    .example = "paddock template login ghcr.io --user ci <token.txt",
    .options = { login_options },
    .takes_operand = true,
    .run = login,
};

static bool logout(struct invocation *call, GError **err)
{
    PbDeleteRegistryLoginRequest request = PB_INIT(DeleteRegistryLoginRequest);

    return (request.registry = command_operand(call, "registry", err)) &&
           change_login(call, METHOD_DELETE_REGISTRY_LOGIN, &request, err);
}

const struct command template_logout_command = {
    .name = "logout",
    .summary = "Forget the tenant's login for a registry",
    .usage = "REGISTRY [OPTIONS]",
    .example = "paddock template logout ghcr.io",
    .takes_operand = true,
    .run = logout,
};

static void add_login(table *rows, const void *message)
{
    const PbRegistryLogin *one = message;
    g_autofree char *updated = describe_time(one->updated_at, "-");

    table_add(rows, one->registry, one->user, updated, NULL);
}

static bool logins(struct invocation *call, GError **err)
{
    static const struct view view = { "REGISTRY USER UPDATED", add_login };
    PbListRegistryLoginsRequest request = PB_INIT(ListRegistryLoginsRequest);
    g_autoptr(PbListRegistryLoginsResponse) reply =
        client_call_once(METHOD_LIST_REGISTRY_LOGINS, &request, err);

    if (reply)
        print_many(call->json, &view, reply->logins, reply->n_logins);
    return reply != NULL;
}

const struct command template_logins_command = {
    .name = "logins",
    .summary = "List the registries that the tenant has a login for",
    .usage = "[OPTIONS]",
    .example = "paddock template logins",
    .run = logins,
};

static void add_rules(table *rows, const void *message)
{
    const PbTemplateRules *rules = message;

    if (!rules->n_registries)
        table_add(rows, "Registries:", "none", NULL);
    describe_each(rows, "Registries:", rules->registries, rules->n_registries);
    table_add(rows, "Templates:", cell("up to %u for each tenant", rules->templates_per_tenant),
              NULL);
}

static bool rules(struct invocation *call, GError **err)
{
    static const struct view view = { NULL, add_rules };
    PbUpdateTemplateRulesRequest request = PB_INIT(UpdateTemplateRulesRequest);
    uint64_t most = 0;

    if (!parse_count("--max-templates", given.most, 1, TEMPLATES_PER_TENANT_MAX, &most, err))
        return false;
    request.reset = given.reset;
    WORDS_LEND(&request, allow, given.allow);
    WORDS_LEND(&request, disallow, given.disallow);
    request.templates_per_tenant = most;
    if (given.reset || given.allow || given.disallow || most)
        return client_print(call->json, METHOD_UPDATE_TEMPLATE_RULES, &request, &view, err);
    return client_print(call->json, METHOD_GET_TEMPLATE_RULES,
                        &(PbGetTemplateRulesRequest)PB_INIT(GetTemplateRulesRequest), &view, err);
}

const struct command template_rules_command = {
    .name = "rules",
    .summary = "Show the registries that may be pulled from; an operator can change them",
    .usage = "[OPTIONS]",
    .example = "paddock template rules --allow registry.example.com:5000",
    .options = { rules_options },
    .run = rules,
};
