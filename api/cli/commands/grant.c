/* The grant group. */
#include <errno.h>
#include <fcntl.h>

#include "api/cli/base/text_file.h"
#include "api/cli/base/values.h"
#include "api/cli/options/command.h"
#include "api/cli/options/prompt.h"
#include "api/cli/views/describe.h"
#include "api/cli/views/listing.h"
#include "common/base/fd.h"
#include "common/grant/header.h"

/* Leaves room for the blank lines around a value. */
#define INPUT_MAX ((size_t)2 * SECRET_SIZE_MAX)

static struct {
    char *provider, *header, *format, *from_env, *from_file;
    char **domains, **rules, **variables;
    gboolean from_stdin;
} given;

static const GOptionEntry add_options[] = {
    OPTION_TEXT("from-env", &given.from_env, "VARIABLE", "Take the secret from this variable"),
    OPTION_TEXT("from-file", &given.from_file, "FILE", "Take it from this file"),
    OPTION_FLAG("from-stdin", &given.from_stdin, "Take it from stdin, or ask for it (the default)"),
    OPTION_TEXT("provider", &given.provider, "anthropic|github|openai",
                "Use its domains, header and variables (the grant's name)"),
    OPTION_LIST("domain", &given.domains, "NAME[:PORT]", "Send the secret to this HTTPS server"),
    OPTION_TEXT("header", &given.header, "NAME", "In this header (" AUTHORIZATION ")"),
    OPTION_TEXT("format", &given.format, "TEXT",
                "Written so (\"" BEARER_FORMAT "\", or in another header \"" VALUE_MARK "\")"),
    OPTION_LIST("rule", &given.rules, "RULE", "Allow or deny requests, as in 'allow GET /v1/**'"),
    OPTION_LIST("env", &given.variables, "VARIABLE",
                "Where sandboxes find the placeholder (as --from-env)"),
    { 0 },
};

/* It may be a pipe, as from `<(pass show key)`. */
static char *read_input(int fd, const char *what, GError **err)
{
    g_autofree char *text = g_malloc0(INPUT_MAX + 1);
    size_t size = 0;
    ssize_t count;

    while ((count = read(fd, text + size, INPUT_MAX - size)) > 0)
        size += count;
    if (count < 0)
        fail(err, CODE_INVALID_ARGUMENT, "read %s: %s", what, g_strerror(errno));
    else if (size == INPUT_MAX || strlen(text) != size)
        fail(err, CODE_INVALID_ARGUMENT, "%s must hold only the secret: up to %d KiB of UTF-8 text",
             what, SECRET_SIZE_MAX >> 10);
    else
        return g_strdup(without_bom(text));
    return NULL;
}

/* No error quotes what followed an option, which may by mistake be the secret itself. */
static char *read_secret(GError **err)
{
    if (!!given.from_env + !!given.from_file + !!given.from_stdin > 1) {
        fail(err, CODE_INVALID_ARGUMENT, "give one of --from-env, --from-file and --from-stdin");
        return NULL;
    }
    if (given.from_env && !variable(given.from_env))
        fail(err, CODE_INVALID_ARGUMENT,
             "--from-env: that variable is unset or empty; export it, and give its name with no $");
    /* A variable may have been set from a file, and so have a BOM too. */
    if (given.from_env)
        return g_strdup(without_bom(variable(given.from_env)));
    if (!given.from_file)
        return isatty(STDIN_FILENO) ? prompt_secret("Secret: ", err)
                                    : read_input(STDIN_FILENO, "stdin", err);
    scoped_fd int fd = open(given.from_file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fail(err, CODE_INVALID_ARGUMENT, "--from-file: cannot open it: %s", g_strerror(errno));
    return fd < 0 ? NULL : read_input(fd, "the file", err);
}

static const char *describe_words(char **words, size_t count, const char *between)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? between : "", words[i]);
    return or_dash(cell("%s", text->str));
}

static const char *describe_domain(const PbGrantTarget *target)
{
    return target->port == HTTPS_PORT ? target->domain
                                      : cell("%s:%u", target->domain, target->port);
}

static const char *describe_header(const PbGrantTarget *target)
{
    return cell("%s: %s", target->header, target->format);
}

static bool add(struct invocation *call, GError **err)
{
    PbAddGrantRequest request = PB_INIT(AddGrantRequest);

    if (call->second)
        return fail(err, CODE_INVALID_ARGUMENT,
                    "a secret is not taken as an argument, where other users could read it; use "
                    "--from-env, --from-file or stdin");
    if (!(request.name = command_operand(call, "name for the grant", err)) ||
        !parse_text("--provider", given.provider, &request.provider, err) ||
        !parse_text("--header", given.header, &request.header, err) ||
        !parse_text("--format", given.format, &request.format, err))
        return false;
    g_autofree char *secret = read_secret(err);
    if (!secret)
        return false;
    if (!*g_strstrip(secret))
        return fail(err, CODE_INVALID_ARGUMENT,
                    "the secret is empty; give it by --from-env, --from-file or stdin");
    request.value = secret;
    request.default_variable = given.from_env;
    WORDS_LEND(&request, domains, given.domains);
    WORDS_LEND(&request, rules, given.rules);
    WORDS_LEND(&request, variables, given.variables);

    g_autoptr(PbGrant) grant = client_call_once(METHOD_ADD_GRANT, &request, err);
    if (!grant)
        return false;
    say_pending(grant->pending_sandboxes);
    if (!call->json)
        say("a sandbox with `--grant %s` finds its placeholder in %s", grant->name,
            describe_words(grant->variables, grant->n_variables, ", "));
    print_reply(call->json, grant, "%s", grant->name);
    return true;
}

static const struct command add_command = {
    .name = "add",
    .summary = "Store a secret for a domain, or rotate one, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock grant add openai --from-env OPENAI_API_KEY",
    .options = { add_options },
    .takes_operand = true,
    .takes_second = true,
    .operand_kind = "GRANT",
    .run = add,
};

static void add_grant_rows(table *rows, const void *message)
{
    const PbGrant *grant = message;
    g_autofree char *updated = describe_time(grant->updated_at, "-");

    for (size_t i = 0; i < grant->n_targets; i++)
        table_add(rows, grant->name, describe_domain(grant->targets[i]),
                  describe_header(grant->targets[i]), grant->n_variables ? *grant->variables : "-",
                  updated, describe_words(grant->rules, grant->n_rules, "; "), NULL);
}

static bool list(struct invocation *call, GError **err)
{
    static const struct view view = { "NAME DOMAIN HEADER VARIABLE UPDATED RULES", add_grant_rows };

    return list_print(call->json, METHOD_LIST_GRANTS, &view, err);
}

static const struct command list_command = {
    .name = "list",
    .summary = "List the tenant's grants, without their secrets",
    .usage = "[OPTIONS]",
    .example = "paddock grant list",
    .run = list,
};

static bool remove_grant(struct invocation *call, GError **err)
{
    PbRemoveGrantRequest request = PB_INIT(RemoveGrantRequest);

    if (!(request.name = command_operand(call, "grant", err)))
        return false;
    g_autoptr(PbRemoveGrantResponse) reply = client_call_once(METHOD_REMOVE_GRANT, &request, err);
    if (!reply)
        return false;
    say_pending(reply->pending_sandboxes);
    print_reply(call->json, reply, "%s", reply->name);
    return true;
}

static const struct command remove_command = {
    .name = "remove",
    .summary = "Delete a grant, also from live sandboxes, and print its name",
    .usage = "NAME [OPTIONS]",
    .example = "paddock grant remove openai",
    .takes_operand = true,
    .operand_kind = "GRANT",
    .run = remove_grant,
};

static void add_provider_rows(table *rows, const void *message)
{
    const PbGrantProvider *provider = message;

    for (size_t i = 0; i < provider->n_targets; i++)
        table_add(rows, provider->name, describe_domain(provider->targets[i]),
                  describe_header(provider->targets[i]),
                  describe_words(provider->variables, provider->n_variables, ","), NULL);
}

static bool providers(struct invocation *call, GError **err)
{
    static const struct view view = { "NAME DOMAIN HEADER VARIABLES", add_provider_rows };
    PbListGrantProvidersRequest request = PB_INIT(ListGrantProvidersRequest);
    g_autoptr(PbListGrantProvidersResponse) reply =
        client_call_once(METHOD_LIST_GRANT_PROVIDERS, &request, err);

    if (reply)
        print_many(call->json, &view, reply->providers, reply->n_providers);
    return reply != NULL;
}

static const struct command providers_command = {
    .name = "providers",
    .summary = "List the services that `grant add` knows by name",
    .usage = "[OPTIONS]",
    .example = "paddock grant providers",
    .run = providers,
};

extern const struct command grant_mcp_command;

const struct command grant_command = {
    .name = "grant",
    .summary = "Manage secrets that sandboxes use without holding them",
    .usage = "COMMAND [OPTIONS]",
    .example = "paddock grant add github --from-env GITHUB_TOKEN",
    .commands = COMMANDS(&add_command, &list_command, &remove_command, &providers_command,
                         &grant_mcp_command),
};
